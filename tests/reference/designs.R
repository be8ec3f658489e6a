# Makes designs.csv, a simulated sample, and designs.json, the answers of survey and geepack for it.
# From the project's root: Rscript tests/reference/designs.R
suppressMessages({library(survey); library(geepack); library(jsonlite)})
set.seed(18)
per_stratum <- c(2, 3, 5, 8, 4, 9, 6)
psus <- data.frame(stratum = rep(LETTERS[1:7], per_stratum), psu = sequence(per_stratum))
psus$psus <- rep(c(2, 10, 9, 40, 100, 12, 30), per_stratum)
psus$id <- seq_len(nrow(psus))
d <- psus[rep(psus$id, sample(5:14, nrow(psus), TRUE)), ]
n <- nrow(d)
shared <- rnorm(nrow(psus), sd = 0.7)[d$id]
d$people <- 20 * d$psus + 50
d$w <- round(runif(n, 1, 6) * d$psus)
d$x <- round(rnorm(n) + shared / 2, 2)
d$g <- sample(c("a", "b", "c"), n, TRUE)
d$k <- sample(2:5, n, TRUE)
eta <- 0.5 * d$x - 0.5 * (d$g == "b") + shared
d$y <- rbinom(n, 1, plogis(eta))
d$s <- rbinom(n, d$k, plogis(eta))
d$visits <- rpois(n, d$k * exp(eta / 2))
d$cost <- round(rgamma(n, 4, 1 / exp(eta / 4)), 2)
d$grade <- findInterval(eta + rlogis(n), c(-0.7, 0.7))
d$gappy <- ifelse(d$id %in% c(4, 20) | runif(n) < 0.1, NA, d$x)
write.csv(d, "tests/reference/designs.csv", row.names = FALSE, na = "", quote = FALSE)

tight <- glm.control(1e-14, 100)
answer <- function(fit, ...) list(coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), ...)
design <- function(..., data = d) svydesign(..., weights = ~w, data = data, nest = TRUE)
sampled <- function(formula, design, family = quasibinomial) {
  fit <- svyglm(formula, design, family = family, control = tight)
  answer(fit, df = degf(fit$survey.design))
}
full <- design(~psu, strata = ~stratum)
finite <- design(~psu, strata = ~stratum, fpc = ~psus)
rows <- design(~1, strata = ~stratum, fpc = ~people)
options(survey.lonely.psu = "adjust")
lonely <- design(~psu, strata = ~stratum, data = subset(d, id != 1))
shares <- svyby(~y, ~g, full, svymean)
means <- svyby(~cost, ~g, full, svymean)
ordered <- svyolr(factor(grade) ~ x + g, full, control = list(reltol = 1e-15))

surveys <- list(
  stratified = sampled(y ~ x + g, full),
  finite = sampled(y ~ x + g, finite),
  rows = sampled(y ~ x + g, rows),
  rows_domain = sampled(y ~ gappy + g, subset(rows, k > 2)),
  unstratified = sampled(y ~ x + g, design(~id)),
  domain = sampled(y ~ x, subset(finite, x > 0.6 & g != "a")),
  missing = sampled(y ~ gappy + g, full),
  lonely = sampled(y ~ x + g, lonely),
  probit = sampled(y ~ x + g, full, quasibinomial("probit")),
  grouped = sampled(cbind(s, k - s) ~ x + g, full),
  fraction = sampled(I(s / k) ~ x + g, full),
  rate = sampled(visits ~ x + g + offset(log(k)), full, quasipoisson),
  halves = sampled(I(visits / 2) ~ x + g, full, quasipoisson),
  gaussian = sampled(cost ~ x + g, finite, gaussian),
  gamma = sampled(cost ~ x + g, full, Gamma("log")),
  ordinal = answer(ordered, df = degf(full))
)
surveys$ordinal$coef <- unname(c(ordered$coefficients, ordered$zeta))

# geepack's sandwich has no G/(G - 1).
gee <- function(formula, family) {
  fit <- geeglm(formula, family, d, id = id, corstr = "exchangeable",
                control = geese.control(1e-12, 200))
  found <- answer(fit, correlation = unname(fit$geese$alpha))
  found$se <- found$se * sqrt(nrow(psus) / (nrow(psus) - 1))
  found
}
gees <- list(
  logit = gee(y ~ x + g, binomial),
  probit = gee(y ~ x + g, binomial("probit")),
  rate = gee(visits ~ x + g + offset(log(k)), poisson),
  gaussian = gee(cost ~ x + g, gaussian),
  gamma = gee(cost ~ x + g, Gamma("log")),
  inverse = gee(cost ~ x + g, Gamma)
)
by_level <- list(share = shares$y, share_se = unname(SE(shares)), mean = means$cost)
write_json(list(survey = surveys, gee = gees, by_level = by_level), "tests/reference/designs.json",
           digits = 12, auto_unbox = TRUE)
