# Profiles, tests of terms, robust errors, diagnostics and Firth's fit.

# The values at which holding one coefficient fixed raises the deviance by the chi-square quantile.
profile_limits <- function(level = 0.95) {
  function(fit) {
    X <- model.matrix(fit)
    offset <- if (is.null(fit$offset)) 0 else fit$offset
    limit <- function(j, side) {
      excess <- function(value) {
        held <- suppressWarnings(glm.fit(X[, -j, drop = FALSE], fit$y, fit$prior.weights,
          etastart = fit$linear.predictors, offset = offset + value * X[, j],
          family = fit$family, control = fit$control
        ))
        held$deviance - deviance(fit) - qchisq(level, 1)
      }
      bracket <- coef(fit)[j] + c(0, side * 4 * sqrt(vcov(fit)[j, j]))
      uniroot(excess, sort(bracket), tol = 1e-13)$root
    }
    limits <- function(side) vapply(seq_len(ncol(X)), limit, 0, side = side)
    want <- list(conf_low = limits(-1), conf_high = limits(1))
    check("confint", want, level = level, method = "profile")
  }
}

# The df, statistic and p-value of an R table of tests, less the rows that are not terms.
term_rows <- function(table, statistic) {
  table <- table[!rownames(table) %in% c("NULL", "<none>", "(Intercept)", "Residuals"), ]
  list(df = table$Df, statistic = table[[statistic]], p_value = table[[ncol(table)]])
}

with_sum_contrasts <- function(fit) {
  call <- fit$call
  call$contrasts <- lapply(fit$contrasts, function(old) "contr.sum")
  call$start <- NULL
  call$etastart <- fit$linear.predictors # the same model, so it starts at its solution
  eval(call)
}

term_labels <- function(fit) attr(terms(fit), "term.labels")

without <- function(fit, labels) {
  update(fit, paste(c(". ~ .", labels), collapse = " - "), start = NULL)
}

# car has no score test: add each term to the model that lacks it and every term containing it.
type_2_scores <- function(fit) {
  uses <- attr(terms(fit), "factors") > 0
  one_term <- function(label) {
    containing <- colnames(uses)[colSums(uses[uses[, label], , drop = FALSE]) == sum(uses[, label])]
    anova(without(fit, containing), without(fit, setdiff(containing, label)), test = "Rao")[2, ]
  }
  term_rows(do.call(rbind, lapply(term_labels(fit), one_term)), "Rao")
}

# R's score tests use the working weights of the last iteration but one.
SCORE_RTOL <- 1e-4

anovas <- function(fit) {
  summed <- with_sum_contrasts(fit)
  by_car <- function(model, type, test) car::Anova(model, type = type, test.statistic = test)
  scores <- function(want, type) {
    check("anova", want, type = type, test = "score", rtol = SCORE_RTOL)
  }
  c(
    check("anova", term_rows(anova(fit, test = "Chisq"), "Deviance"), type = 1),
    check("anova", term_rows(by_car(fit, 2, "LR"), "LR Chisq")),
    check("anova", term_rows(by_car(summed, 3, "LR"), "LR Chisq"), type = 3, test = "lr"),
    check("anova", term_rows(by_car(fit, 2, "Wald"), "Chisq"), type = 2, test = "wald"),
    check("anova", term_rows(by_car(summed, 3, "Wald"), "Chisq"), type = 3, test = "wald"),
    scores(term_rows(anova(fit, test = "Rao"), "Rao"), 1),
    scores(type_2_scores(fit), 2),
    scores(term_rows(drop1(summed, term_labels(fit), test = "Rao"), "Rao score"), 3)
  )
}

drops <- function(fit) {
  table <- drop1(fit, test = "LRT")
  want <- c(term_rows(table, "LRT"), list(deviance = table$Deviance[-1], aic = table$AIC[-1]))
  scores <- term_rows(drop1(fit, test = "Rao"), "Rao score")
  c(check("drop1", want), check("drop1", scores, test = "score", rtol = SCORE_RTOL))
}

f_tests <- function(fit) {
  by_car <- function(model, type) {
    table <- car::Anova(model, type = type, test.statistic = "F")
    term_rows(table, grep("^F", names(table)))
  }
  # R's drop1 alone takes the dispersion from the deviance, so its F is not compared.
  dropping <- drop1(fit)[-1, ]
  c(
    check("anova", term_rows(anova(fit, test = "F"), "F"), type = 1),
    check("anova", by_car(fit, 2), type = 2),
    check("anova", by_car(with_sum_contrasts(fit), 3), type = 3),
    check("drop1", list(df = dropping$Df, deviance = dropping$Deviance))
  )
}

# gl.anova on the smaller models, in order, and then the fit.
comparison <- function(...) {
  function(fit) {
    smaller <- lapply(c(...), function(change) update(fit, change, start = NULL))
    test <- if (is_quasi(fit)) "F" else "Chisq"
    table <- do.call(anova, c(smaller, list(fit, test = test)))[-1, ]
    check("compare", term_rows(table, if (is_quasi(fit)) "F" else "Deviance"), smaller = I(c(...)))
  }
}

hypothesis <- function(text, in_r = text) {
  function(fit) {
    row <- car::linearHypothesis(fit, in_r, test = "Chisq")[2, ]
    want <- list(statistic = row$Chisq, df = row$Df, p_value = row$`Pr(>Chisq)`)
    check("wald_test", want, hypothesis = text)
  }
}

influence <- function(fit) {
  want <- list(
    hat = hatvalues(fit), cooks_distance = cooks.distance(fit), std_residual = rstandard(fit)
  )
  check("influence", want, head = HEAD)
}

gvif <- function(fit) {
  table <- suppressMessages(car::vif(fit))
  check("vif", list(gvif = table[, "GVIF"], df = table[, "Df"]))
}

# Groups of equal size and no ties, so that every usual way of grouping agrees.
hosmer_lemeshow <- function(groups) {
  function(fit) {
    p <- fitted(fit)
    stopifnot(length(p) %% groups == 0, !anyDuplicated(p))
    size <- length(p) / groups
    group <- ceiling(rank(p) / size)
    expected <- rowsum(p, group)
    statistic <- sum((rowsum(fit$y, group) - expected)^2 / (expected * (1 - expected / size)))
    p_value <- pchisq(statistic, groups - 2, lower.tail = FALSE)
    check("hosmer_lemeshow", list(statistic = statistic, df = groups - 2, p_value = p_value),
      groups = groups
    )
  }
}

tests <- all_of(profile_limits(), anovas, drops, influence)
glm_case("inference-additive", "ill ~ age + bmi + arm + smoker", "patients", all_of(
  tests, gvif, hosmer_lemeshow(10), hosmer_lemeshow(8),
  comparison(". ~ age", ". ~ . - arm"),
  hypothesis("2 * age - bmi = 0"),
  hypothesis(c("age = 0.02", "smoker = 1")),
  hypothesis("`arm[T.low]` = `arm[T.placebo]`", "armlow = armplacebo"),
  hypothesis("arm", c("armlow = 0", "armplacebo = 0"))
))
glm_case("inference-crossed", "ill ~ arm * sex + arm * bmi + age", "patients", all_of(tests, gvif))
glm_case("inference-spline", "ill ~ ns(age, df = 3) + arm", "patients", all_of(tests, gvif))
glm_case("inference-probit", "ill ~ age + arm * sex", "patients", tests, link = "probit")
glm_case("inference-cloglog", "ill ~ age + arm", "patients", tests, link = "cloglog")
glm_case("inference-grouped", "cbind(positive, tests - positive) ~ age + arm * sex", "patients",
  tests
)
glm_case("inference-weights", "admit ~ gender * dept", "admissions", all_of(anovas, drops),
  weights = "count", event = "Rejected"
)
glm_case("inference-missing", "ill ~ age + glucose + diet", "patients", tests,
  rows = complete("glucose", "diet")
)
glm_case("inference-exposure", "deaths ~ age + smoker + offset(log(person_years))", "doctors",
  all_of(tests, gvif),
  family = "poisson"
)
glm_case("inference-challenger", "cbind(damaged, rings - damaged) ~ temperature", "challenger",
  all_of(profile_limits(0.8), influence)
)
quasi_tests <- all_of(f_tests, influence, comparison(". ~ . - arm:sex"))
glm_case("inference-quasibinomial", "cbind(positive, tests - positive) ~ age + arm * sex",
  "patients", quasi_tests,
  family = "quasibinomial"
)
glm_case("inference-quasipoisson", "visits ~ age + arm * sex + offset(log(years))", "patients",
  quasi_tests,
  family = "quasipoisson"
)

# Robust and clustered errors
robust_se <- function(covariance) function(fit) check("se", sqrt(diag(covariance(fit))))

# t and F have one df less than the fewest clusters, or without clusters the residual df.
robust_df <- function(fit, cluster = NULL) {
  if (is.null(cluster)) df.residual(fit) else min(lengths(lapply(fit$data[cluster], unique))) - 1
}

as_f <- function(chi_square, df, denominator) {
  f <- chi_square / df
  list(df = df, statistic = f, p_value = pf(f, df, denominator, lower.tail = FALSE))
}

robust_tests <- function(covariance, cluster) {
  function(fit) {
    V <- covariance(fit)
    df <- robust_df(fit, cluster)
    X <- model.matrix(delete.response(terms(fit)), new_patients)
    terms <- suppressMessages(car::Anova(fit, test.statistic = "Wald", vcov. = V))
    slope <- car::linearHypothesis(fit, "age = 0.02", vcov. = V, test = "Chisq")[2, ]
    c(
      check("tidy", wald_table(coef(fit), sqrt(diag(V)), df)),
      check("anova", as_f(terms$Chisq, terms$Df, df)),
      check("predict_interval", list(std_error = sqrt(rowSums(X %*% V * X))),
        data = "new_patients", type = "link", head = HEAD
      ),
      check("wald_test", as_f(slope$Chisq, slope$Df, df), hypothesis = "age = 0.02")
    )
  }
}

robust_cases <- function(name, covariance, ...) {
  case <- function(kind, formula, checks, ...) {
    id <- paste("inference", name, kind, sep = "-")
    glm_case(id, formula, "patients", checks(covariance), ...)
  }
  cluster <- list(...)$cluster
  case("logit", "ill ~ age + arm", function(covariance) robust_tests(covariance, cluster), ...)
  case("probit", "ill ~ age + arm", robust_se, link = "probit", ...)
  case("weights", "ill ~ age + arm", robust_se, weights = "sampling", ...)
  case("grouped", "cbind(positive, tests - positive) ~ age + arm", robust_se, ...)
  for (family in c("poisson", "quasipoisson")) {
    case(family, "visits ~ age + arm + offset(log(years))", robust_se, family = family, ...)
  }
}

clustered <- function(columns) function(fit) sandwich::vcovCL(fit, cluster = fit$data[columns])
for (type in c("HC0", "HC1", "HC2", "HC3")) {
  robust_cases(type, function(fit) sandwich::vcovHC(fit, type = type), vcov = type)
}
robust_cases("one-way", clustered("clinic"), cluster = "clinic")
robust_cases("two-way", clustered(c("clinic", "week")), cluster = c("clinic", "week"))
glm_case("inference-missing-cluster", "ill ~ age + glucose", "patients",
  robust_se(clustered("ward")),
  cluster = "ward", rows = complete("glucose", "ward")
)

# Firth
firth_case <- function(id, formula, data, ..., in_r = formula, rows = read_table(data)) {
  fit <- logistf::logistf(as.formula(in_r), rows,
    control = logistf::logistf.control(maxit = 1000, lconv = 1e-11, gconv = 1e-10, xconv = 1e-10),
    plcontrol = logistf::logistpl.control(maxit = 1000, lconv = 1e-10, xconv = 1e-10)
  )
  checks <- c(
    check("coef", coef(fit)),
    check("confint", list(conf_low = fit$ci.lower, conf_high = fit$ci.upper), rtol = 1e-5),
    check("tidy", list(p_value = fit$prob), rtol = 1e-4),
    # The covariance uses hat values, which change when grouped rows are expanded.
    if (in_r == formula) check("se", sqrt(diag(vcov(fit))))
  )
  record(id, "glm", formula, data, list(method = "firth", ...), checks)
}

firth_case("inference-firth", "ill ~ age + arm * sex", "patients")
firth_case("inference-firth-separated", "ill ~ age + smoker + marker", "patients")
firth_case("inference-firth-grouped", "damaged ~ temperature", "challenger",
  trials = "rings", in_r = "y ~ temperature",
  rows = expand_trials(read_table("challenger"), "damaged", "rings")
)
firth_case("inference-firth-weights", "relapse ~ sex + smoker", "new_patients",
  weights = "copies", in_r = "relapse ~ 1 + sex + smoker",
  rows = new_patients[rep(seq_len(nrow(new_patients)), new_patients$copies), ]
)
