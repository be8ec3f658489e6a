# Average effects, marginal means and inverse prediction.

EFFECT_RTOL <- 1e-4 # marginaleffects differentiates numerically, twice over for a slope's error

# Calls a function of marginaleffects, averaging with the fit's trials and weights.
average <- function(how, fit, variable, rows = fit$data, ...) {
  rows$weight <- fit$prior.weights
  # These functions evaluate their own call again in another frame, so they are given values.
  do.call(how, list(fit,
    variables = variable, newdata = rows, wts = "weight", numderiv = "richardson", ...
  ))
}

effect_columns <- function(table) {
  list(
    estimate = table$estimate, std_error = table$std.error,
    conf_low = table$conf.low, conf_high = table$conf.high
  )
}

effects <- function(..., covariance = vcov, df = Inf) {
  one <- function(fit, variable) {
    table <- average(marginaleffects::avg_slopes, fit, variable, vcov = covariance(fit))
    want <- wald_table(table$estimate, table$std.error, df)[names(effect_columns(table))]
    check("marginal_effects", want, variable = variable, rtol = EFFECT_RTOL)
  }
  function(fit) do.call(c, lapply(c(...), one, fit = fit))
}

# marginaleffects 0.32 gives a slope of zero through ns() and poly(), so these use predict().
slopes_by_prediction <- function(...) {
  one <- function(fit, variable, step = 1e-3) {
    slope <- function(coefficients) {
      fit$coefficients <- coefficients
      moved <- function(by) {
        rows <- fit$data
        rows[[variable]] <- rows[[variable]] + by
        weighted.mean(predict(fit, rows, type = "response"), fit$prior.weights)
      }
      (moved(step) - moved(-step)) / (2 * step)
    }
    gradient <- numDeriv::grad(slope, coef(fit), method.args = list(d = 1e-2))
    std_error <- sqrt(drop(gradient %*% vcov(fit) %*% gradient))
    want <- wald_table(slope(coef(fit)), std_error)[-(3:4)]
    check("marginal_effects", want, variable = variable, rtol = EFFECT_RTOL)
  }
  function(fit) do.call(c, lapply(c(...), one, fit = fit))
}

effects_by <- function(variable, by) {
  function(fit) {
    table <- average(marginaleffects::avg_slopes, fit, variable, by = by)
    check("marginal_effects", effect_columns(table[order(table[[by]]), ]),
      variable = variable, by = by, rtol = EFFECT_RTOL
    )
  }
}

effects_at <- function(variable, ...) {
  function(fit) {
    rows <- fit$data
    rows[names(list(...))] <- list(...)
    table <- average(marginaleffects::avg_slopes, fit, variable, rows)
    check("marginal_effects", effect_columns(table),
      variable = variable, at = list(...), rtol = EFFECT_RTOL
    )
  }
}

risk_ratio <- function(variable) {
  function(fit) {
    table <- average(marginaleffects::avg_comparisons, fit, variable, comparison = "lnratioavg")
    want <- lapply(effect_columns(table)[c("estimate", "conf_low", "conf_high")], exp)
    check("marginal_effects", want, variable = variable, scale = "ratio", rtol = EFFECT_RTOL)
  }
}

means <- function(variable) {
  function(fit) {
    table <- average(marginaleffects::avg_predictions, fit, variable, type = "response")
    want <- effect_columns(table[order(table[[variable]]), ])[c("estimate", "std_error")]
    check("marginal_means", want, variable = variable, rtol = EFFECT_RTOL)
  }
}

doses <- function(variable) {
  one <- function(fit, p) {
    dose <- MASS::dose.p(fit, p = p)
    want <- list(estimate = c(dose), std_error = attr(dose, "SE"))
    check("solve", want, variable = variable, p = p)
  }
  function(fit) c(one(fit, 0.5), one(fit, 0.9))
}

glm_case("effects-additive", "ill ~ age + bmi + arm + smoker + urban", "patients", all_of(
  effects("age", "bmi", "arm", "smoker", "urban"), means("arm"), risk_ratio("arm"),
  risk_ratio("smoker")
))
glm_case("effects-transformed", "ill ~ age + I(age^2) + log(bmi) + arm * sex + smoker:age",
  "patients",
  all_of(
    effects("age", "bmi", "arm", "sex", "smoker"), means("sex"), risk_ratio("arm"),
    effects_by("age", "sex"), effects_at("arm", age = 65), effects_at("bmi", age = 40, smoker = 1)
  )
)
glm_case("effects-splines", "ill ~ ns(age, df = 3) * sex + poly(bmi, 2)", "patients",
  slopes_by_prediction("age", "bmi")
)
for (link in c("probit", "cloglog")) {
  glm_case(paste0("effects-", link), "ill ~ age + arm", "patients",
    all_of(effects("age", "arm"), means("arm")),
    link = link
  )
}
averages <- all_of(effects("age", "arm"), means("arm"), risk_ratio("arm"))
glm_case("effects-grouped", "cbind(positive, tests - positive) ~ age * arm", "patients", averages)
glm_case("effects-weights", "ill ~ age * arm", "patients", averages, weights = "copies")
glm_case("effects-missing", "ill ~ age + arm + glucose", "patients", averages,
  rows = complete("glucose")
)
glm_case("effects-exposure", "visits ~ age + arm + offset(log(years))", "patients", averages,
  family = "poisson"
)
glm_case("effects-clustered", "ill ~ age + arm", "patients",
  effects("age", "arm", covariance = clustered("clinic"), df = length(unique(patients$clinic)) - 1),
  cluster = "clinic"
)

glm_case("effects-solve-ads", "cbind(bought, shown - bought) ~ ads", "ads", doses("ads"))
glm_case("effects-solve-probit", "cbind(menarche, total - menarche) ~ age", "menarche",
  doses("age"),
  link = "probit"
)
glm_case("effects-solve-at", "ill ~ log(age) + bmi", "patients", function(fit) {
  age <- car::deltaMethod(fit, "exp(-(b0 + 28 * b2) / b1)", parameterNames = c("b0", "b1", "b2"))
  check("solve", list(estimate = age$Estimate, std_error = age$SE),
    variable = "age", at = list(bmi = 28)
  )
})
