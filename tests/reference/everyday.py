"""R's answers from everyday.R, and the rows that they are for."""

import json
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
COLUMNS = ["ill", "visits", "glucose", "age", "bmi", "arm", "sex", "smoker", "diet", "years"]
PATIENTS = pd.read_csv(HERE / "patients.csv")[COLUMNS].dropna()
R = json.loads((HERE / "everyday.json").read_text())
