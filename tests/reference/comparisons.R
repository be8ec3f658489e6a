# Contrasts, relative potency, validation on new rows, a standardised ridge, and Brant's test.

# The odds ratio of each row of `to` against the same row of `from`.
ratio_between <- function(fit, from, to) {
  design <- function(rows) model.matrix(delete.response(terms(fit)), rows, xlev = fit$xlevels)
  change <- design(to) - design(from)
  wald <- wald_table(change %*% coef(fit), sqrt(diag(change %*% vcov(fit) %*% t(change))))
  c(odds_ratio = list(exp(wald$estimate)), lapply(wald[5:6], exp), wald["p_value"])
}

glm_case("contrast-strata", "ill ~ smoker * sex + ns(age, 3) + log(bmi)", "patients", function(fit) {
  rows <- data.frame(smoker = 0, sex = c("female", "male"), age = 40, bmi = 20)
  c(
    check("contrast", ratio_between(fit, rows, transform(rows, smoker = 1)),
      variable = "smoker", by = "sex"
    ),
    check("contrast", ratio_between(fit, rows[1, ], transform(rows[1, ], age = 65)),
      variable = list(age = c(40, 65))
    ),
    check("contrast", ratio_between(fit, rows[1, ], transform(rows[1, ], bmi = 40)),
      variable = list(bmi = c(20, 40))
    )
  )
})

glm_case("contrast-potency", "ill ~ log(age) * smoker", "patients", function(fit) {
  gap <- car::deltaMethod(fit, "b0 / b1 - (b0 + b2) / (b1 + b3)", parameterNames = paste0("b", 0:3))
  want <- lapply(wald_table(gap$Estimate, gap$SE)[c(1, 5, 6)], exp)
  check("solve", want, variable = "age", by = "smoker", compare = "ratio")
})

glm_case("validation-new-rows", "ill ~ age + bmi + arm", "patients", function(fit) {
  y <- new_patients$ill
  log_odds <- predict(fit, new_patients)
  lines <- lapply(c("y ~ offset(log_odds)", "y ~ log_odds"), exact_glm, data.frame(y, log_odds))
  last <- vapply(lines, function(line) tail(coef(summary(line)), 1)[1:2], numeric(2))
  curve <- function(p) pROC::roc(y, p, levels = 0:1, direction = "<")
  other <- predict(exact_glm("ill ~ smoker + sex", patients), new_patients)
  test <- pROC::roc.test(curve(log_odds), curve(other), method = "delong", paired = TRUE)
  want <- list(estimate = -diff(test$estimate), statistic = test$statistic^2, p_value = test$p.value)
  c(
    check("calibration_line", wald_table(last[1, ], last[2, ])[-(3:4)], data = "new_patients"),
    check("roc_test", want, other = "ill ~ smoker + sex", data = "new_patients")
  )
})

local({
  formula <- "ill ~ age + blood.pressure + arm + smoker"
  ridge <- glmnet::glmnet(model.matrix(as.formula(formula), patients)[, -1], patients$ill,
    "binomial",
    weights = patients$copies, alpha = 0, lambda = 40 / sum(patients$copies),
    control = list(thresh = 1e-20)
  )
  options <- list(penalty = 40, standardize = TRUE, weights = "copies")
  record("ridge-standardised", "glm", formula, "patients", options, check("coef", coef(ridge)[, 1]))
})

# Brant's test by its definition, on R's own binary fits, with the ordinal fit's probabilities.
local({
  x <- model.matrix(~ age + arm, patients)
  cuts <- head(sort(unique(patients$pain)), -1)
  fits <- lapply(cuts, function(cut) exact_glm(paste("pain >", cut, "~ age + arm"), patients))
  whole <- ordinal::clm(ordered(pain) ~ age + arm, data = patients, control = list(gradTol = 1e-10))
  below <- plogis(outer(-drop(x[, -1] %*% whole$beta), whole$alpha, "+"))
  meat <- function(j, k) crossprod(x, below[, min(j, k)] * (1 - below[, max(j, k)]) * x)
  block <- function(j, k) solve(meat(j, j), meat(j, k)) %*% solve(meat(k, k))
  each <- seq_along(cuts)
  covariance <- do.call(rbind, lapply(each, function(j) do.call(cbind, lapply(each, block, j = j))))
  statistic <- vapply(list(2:4, 2, 3:4), function(columns) {
    rows <- cbind(1, -diag(length(cuts) - 1)) %x% diag(4)[columns, , drop = FALSE]
    gaps <- rows %*% unlist(lapply(fits, coef))
    sum(gaps * solve(rows %*% covariance %*% t(rows), gaps))
  }, 0)
  want <- list(df = c(3, 1, 2) * (length(cuts) - 1), statistic = statistic)
  record("brant", "ordinal", "pain ~ age + arm", "patients", list(), check("brant_test", want))
})
