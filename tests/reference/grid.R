# Makes grid.json: means, slopes, pairs and tests for each kind of fit to designs.csv.
# From the project's root: Rscript tests/reference/grid.R
# Each package gives only the estimates and their covariance. The rest is the delta method.
suppressMessages({
  library(MASS); library(survey); library(survival); library(geepack); library(glmmTMB)
  library(sandwich); library(statmod); library(nnet); library(numDeriv); library(jsonlite)
})
d <- read.csv("tests/reference/designs.csv", stringsAsFactors = TRUE)
tight <- glm.control(1e-11, 100)
clusters <- max(d$id)

# `mean(b, rows)` has a column for each class, and `w` weights the averages over `rows`.
answers <- function(b, V, df, mean = NULL, w = 1, rows = d) {
  delta <- function(f) {
    J <- jacobian(f, b)
    cbind(f(b), sqrt(diag(J %*% V %*% t(J))))
  }
  w <- rep_len(w, nrow(rows))
  average <- function(b, changed) colSums(w * as.matrix(mean(b, changed))) / sum(w)
  at_level <- function(b, level) average(b, transform(rows, g = factor(level, levels(g))))
  shifted <- function(b, by) average(b, transform(rows, x = x + by))
  of_g <- grep("g[bc]$", names(b))
  wald <- drop(b[of_g] %*% solve(V[of_g, of_g], b[of_g]))
  found <- list(test = pf(wald / length(of_g), length(of_g), df, lower.tail = FALSE))
  if (length(of_g) == 2) {
    pairs <- delta(function(b) c(b[of_g], diff(b[of_g])))
    found$pairs <- ptukey(sqrt(2) * abs(pairs[, 1] / pairs[, 2]), 3, df, lower.tail = FALSE)
  }
  if (!is.null(mean)) {
    found$means <- delta(function(b) c(sapply(levels(d$g), at_level, b = b)))
    found$slope <- delta(function(b) (shifted(b, 1e-4) - shifted(b, -1e-4)) / 2e-4)
  }
  found
}
eta <- function(b, rows, terms = ~ x + g) {
  X <- model.matrix(terms, rows)
  drop(X %*% b[seq_len(ncol(X))])
}
risk <- function(b, rows) plogis(eta(b, rows))
amount <- function(b, rows) exp(eta(b, rows))
count <- function(b, rows) rows$k * amount(b, rows)
of_fit <- function(fit, df, ..., V = vcov(fit)) answers(coef(fit), V, df, ...)
by_id <- function(fit) vcovCL(fit, d$id, type = "HC0")
n <- nrow(d)
out <- list()

fit <- glm(cost ~ x + g, Gamma, d, weights = k, control = tight)
out$gamma <- of_fit(fit, n - 4, function(b, rows) 1 / eta(b, rows), d$k)
fit <- glm(cost ~ x + g, inverse.gaussian("log"), d, control = tight)
out$`inverse gaussian HC3` <- of_fit(fit, n - 4, amount, V = vcovHC(fit, "HC3"))
fit <- glm(visits ~ x + g + offset(log(k)), tweedie(1.5, 0), d, control = tight)
out$`tweedie clustered` <- of_fit(fit, clusters - 1, count, V = by_id(fit))
fit <- glm.nb(visits ~ x + g + offset(log(k)), d, control = tight)
out$`negative binomial` <- of_fit(fit, Inf, count)

design <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
fit <- svyglm(y ~ x + g, subset(design, k > 2), family = quasibinomial, control = tight)
domain <- subset(d, k > 2)
out$`survey domain` <- of_fit(fit, degf(fit$survey.design), risk, domain$w, domain)

exact <- geese.control(epsilon = 1e-12, maxit = 100)
fit <- geeglm(visits ~ x + g + offset(log(k)), poisson, d, id = id, corstr = "exchangeable", control = exact)
out$gee <- of_fit(fit, clusters - 1, count, V = vcov(fit) * clusters / (clusters - 1))

fit <- glm(visits ~ x + g + factor(id) + offset(log(k)), poisson, d, control = tight)
out$absorbed <- of_fit(fit, Inf, function(b, rows) rows$k * exp(eta(b, rows, ~ x + g + factor(id))))
out$conditional <- of_fit(clogit(y ~ x + g + strata(id), d), Inf)

# Means are averaged over the random intercept, whose log SD is the last parameter.
nodes <- gauss.quad.prob(30, "normal")
of_mixed <- function(fit, inverse, ...) {
  b <- c(fixef(fit)$cond, getME(fit, "theta"))
  answers(b, vcov(fit, full = TRUE), Inf, function(b, rows) {
    inverse(outer(eta(b, rows), exp(b[5]) * nodes$nodes, "+")) %*% nodes$weights
  }, ...)
}
fit <- glmmTMB(cbind(s, k - s) ~ x + g + (1 | id), d, binomial)
out$`mixed trials` <- of_mixed(fit, plogis, d$k)
fit <- glmmTMB(visits ~ x + g + offset(log(k)) + (1 | id), d, poisson, weights = psu)
out$`mixed weighted rates` <- of_mixed(fit, function(eta) d$k * exp(eta), d$psu)

fit <- polr(factor(grade) ~ x + g, d, Hess = TRUE, control = list(reltol = 1e-14))
out$ordinal <- answers(c(coef(fit), fit$zeta), vcov(fit), Inf, function(b, rows) {
  below <- plogis(outer(-eta(c(0, b), rows), b[4:5], "+"))
  cbind(below, 1) - cbind(0, below)
})
fit <- multinom(grade ~ x + g, d, weights = k, reltol = 1e-14, trace = FALSE)
out$multinomial <- answers(setNames(c(t(coef(fit))), colnames(vcov(fit))), vcov(fit), Inf, function(b, rows) {
  odds <- cbind(1, amount(b, rows), amount(b[5:8], rows))
  odds / rowSums(odds)
}, d$k)

writeLines(toJSON(lapply(out, lapply, unname), digits = I(9)), "tests/reference/grid.json")
