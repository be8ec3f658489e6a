# Writes everyday.json, for tests/selection and tests/effects/test_pairwise.py.
# From the project's root: Rscript tests/reference/everyday.R (needs emmeans, multcomp and jsonlite).

d <- read.csv("tests/reference/patients.csv", stringsAsFactors = TRUE)
d <- na.omit(d[c("ill", "visits", "glucose", "age", "bmi", "arm", "sex", "smoker", "diet", "years")])
tight <- glm.control(1e-13, 100)
wide <- "~ (age + bmi + arm + sex + smoker)^2 + diet"

path <- function(formula, family, scope, direction, criterion) {
  fit <- do.call(glm, list(as.formula(formula), family, quote(d), control = tight))
  k <- if (criterion == "aic") 2 else log(nrow(d))
  chosen <- step(fit, as.formula(scope), direction = direction, k = k, trace = 0)
  list(
    formula = formula, family = family, scope = scope, direction = direction, criterion = criterion,
    changes = as.character(chosen$anova$Step), values = chosen$anova$AIC
  )
}

# Dunnett's test against placebo. In two dimensions, mvtnorm's probabilities are exact.
against_control <- function(fit, df) {
  K <- rbind(c(0, 0, 0, -1, 0), c(0, 0, 1, -1, 0))
  test <- multcomp::glht(fit, K, df = df)
  tests <- summary(test)$test
  correlation <- cov2cor(vcov(test))
  inside <- function(t) mvtnorm::pmvt(c(-t, -t), c(t, t), df = df, corr = correlation)
  half <- uniroot(function(t) inside(t) - 0.95, c(1, 4), tol = 1e-12)$root * tests$sigma
  unname(cbind(tests$coefficients, tests$coefficients - half, tests$coefficients + half, tests$pvalues))
}

pairs_of <- function(fit, adjust) {
  grid <- emmeans::emmeans(fit, "arm")
  table <- summary(pairs(grid, reverse = TRUE, adjust = adjust), infer = TRUE)
  as.matrix(table[c(2, 5, 6, 8)]) # estimate, limits, p-value
}

logistic <- glm(ill ~ age + arm + sex, binomial, d, control = tight)
linear <- glm(glucose ~ age + arm + sex, gaussian, d[1:30, ])
adjustments <- c("tukey", "holm", "bonferroni", "none")
curved <- glm(ill ~ poly(age, 2) + arm * sex, binomial, d, control = tight)
terms <- predict(curved, d[1:4, ], type = "terms")

answers <- list(
  steps = list(
    path(paste("ill", wide), "binomial", wide, "both", "aic"),
    path(paste("ill", wide), "binomial", wide, "backward", "bic"),
    path("ill ~ 1", "binomial", wide, "forward", "aic"),
    path("visits ~ diet + offset(log(years))", "poisson", wide, "both", "aic"),
    path("glucose ~ arm * sex", "gaussian", wide, "both", "bic")
  ),
  add1 = as.matrix(add1(logistic, as.formula(wide), test = "LRT")[-1, c(1, 4, 5, 2, 3)]),
  logistic_pairs = sapply(adjustments, pairs_of, fit = logistic, simplify = FALSE),
  linear_pairs = sapply(adjustments, pairs_of, fit = linear, simplify = FALSE),
  logistic_control = against_control(logistic, 0),
  linear_control = against_control(linear, linear$df.residual),
  terms = terms[, ],
  constant = attr(terms, "constant"),
  matrix = model.matrix(curved)[1:4, ]
)
jsonlite::write_json(answers, "tests/reference/everyday.json", digits = 12, auto_unbox = TRUE)
