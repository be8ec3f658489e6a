# Writes R's answers for tests/reference/test_answers.py. Run it from the project's root.

library(splines)
invisible(Sys.setlocale("LC_COLLATE", "C")) # glmlogit sorts levels by code point

here <- function(name) file.path("tests", "reference", name)

answers <- file(here("answers.jsonl"), "w")
for (part in c("make_data", "helpers", "core", "inference", "effects", "classify", "comparisons")) {
  source(here(paste0(part, ".R")))
}
close(answers)

packages <- c(
  "car", "glmnet", "logistf", "marginaleffects", "MASS", "nnet", "ordinal", "pROC", "sandwich"
)
versions <- vapply(packages, function(name) format(packageVersion(name)), "")
writeLines(paste(c("R", packages), c(format(getRversion()), versions)), here("versions.txt"))
