# Writes datasets/visits.csv, and R's answers for mixed models of it. Run it from the project's root.

set.seed(11)
clinic <- rep(1:20, each = 12)
treated <- rep(0:1, 120)
visits <- data.frame(patient = rep(1:240, each = 5), month = c(0, 3, 6, 9, 12))
who <- visits$patient
visits <- data.frame(
  clinic = sprintf("C%02d", clinic[who]), patient = who,
  treatment = c("placebo", "treated")[treated[who] + 1], month = visits$month,
  nurse = sprintf("N%02d", sample(15, nrow(visits), TRUE)), weeks = sample(8:13, nrow(visits), TRUE)
)
effect <- function(groups, sd) rnorm(max(groups), 0, sd)[groups]
month <- visits$month
eta <- 0.8 - 0.08 * month - 0.15 * month * treated[who] + effect(who, 2) + effect(clinic[who], 0.7)
visits$symptoms <- ifelse(runif(nrow(visits)) < plogis(eta), "yes", "no")
eta <- -1.2 - 0.04 * month * treated[who] + effect(who, 0.6) + effect(who, 0.05) * (month - 3) +
  effect(as.integer(factor(visits$nurse)), 0.25)
visits$attacks <- rnbinom(nrow(visits), size = 6, mu = visits$weeks * exp(eta))
write.csv(visits, "datasets/visits.csv", row.names = FALSE, quote = FALSE)

visits$symptoms <- factor(visits$symptoms)
visits$bad_weeks <- pmin(visits$attacks, visits$weeks)
answers <- file("tests/reference/mixed.jsonl", "w")
record <- function(formula, options, ...) {
  case <- c(list(formula = formula, options = options), lapply(list(...), function(x) I(unname(x))))
  writeLines(jsonlite::toJSON(case, auto_unbox = TRUE, digits = 8), answers)
}

# Laplace's approximation with the observed information.
laplace <- function(formula, family = "binomial", link = NULL) {
  distribution <- switch(family, negative_binomial = glmmTMB::nbinom2(), do.call(family, as.list(link)))
  fit <- glmmTMB::glmmTMB(as.formula(formula), visits, family = distribution)
  covariances <- glmmTMB::VarCorr(fit)$cond
  correlations <- lapply(covariances, function(x) attr(x, "correlation")[lower.tri(x)])
  sds <- unlist(lapply(covariances, attr, "stddev"))
  limits <- confint(fit, parm = "theta_")
  limits <- limits[startsWith(rownames(limits), "Std.Dev"), , drop = FALSE]
  record(
    formula, c(list(family = family, points = 1), if (!is.null(link)) list(link = link)),
    coef = glmmTMB::fixef(fit)$cond, se = sqrt(diag(vcov(fit)$cond)), loglik = c(logLik(fit)),
    aic = AIC(fit), sd = sort(sds), sd_high = limits[order(sds), 2],
    correlation = c(numeric(), Filter(function(x) x != 0, unlist(correlations))),
    fitted = head(fitted(fit), 8), link_se = head(predict(fit, se.fit = TRUE)$se.fit, 8),
    theta = sigma(fit)[family == "negative_binomial"]
  )
}
laplace("symptoms ~ treatment * month + (1 | patient)")
laplace("symptoms ~ month + (1 | patient)", link = "probit")
laplace("symptoms ~ month + (1 | patient)", link = "cloglog")
laplace("symptoms ~ treatment * month + (1 | clinic/patient)")
laplace("cbind(bad_weeks, weeks - bad_weeks) ~ month + (1 | clinic:treatment) + (1 | nurse)")
laplace("attacks ~ month + offset(log(weeks)) + (month | patient)", "poisson")
laplace("attacks ~ month + offset(log(weeks)) + (month || patient)", "poisson")
laplace("attacks ~ month + offset(log(weeks)) + (month | patient) + (1 | nurse)", "negative_binomial")

# Quadrature with a given number of points. lme4's likelihood then lacks its constant.
quadrature <- function(formula, points, family = "binomial") {
  control <- lme4::glmerControl("bobyqa", optCtrl = list(rhoend = 1e-10), tolPwrss = 1e-12)
  fit <- lme4::glmer(as.formula(formula), visits, family, control, nAGQ = points)
  modes <- head(as.data.frame(lme4::ranef(fit)), 8)
  record(
    formula, list(family = family, points = points),
    coef = lme4::fixef(fit), se = sqrt(diag(as.matrix(vcov(fit)))), sd = lme4::getME(fit, "theta"),
    modes = modes$condval, mode_se = modes$condsd
  )
}
quadrature("symptoms ~ treatment * month + (1 | patient)", 3)
quadrature("symptoms ~ treatment * month + (1 | patient)", 25)
quadrature("attacks ~ month + offset(log(weeks)) + (1 | patient)", 9, "poisson")
close(answers)
