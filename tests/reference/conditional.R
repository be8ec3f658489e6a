# Run from the project's root. Writes matched.csv, and survival::clogit's answers on it.
library(survival)
set.seed(18)
sizes <- c(sample(2:6, 60, TRUE), 15, 40, 90)
d <- data.frame(set = rep(seq_along(sizes), sizes))
n <- nrow(d)
d$x <- round(rnorm(n), 3)
d$z <- round(rexp(n), 3)
d$g <- sample(c("a", "b", "c"), n, TRUE)
d$age <- sample(30:70, length(sizes), TRUE)[d$set]
d$centre <- d$set %% 25
d$person <- sample(150, n, TRUE)
d$case <- rbinom(n, 1, plogis(0.8 * d$x + 0.5 * (d$g == "b") + rnorm(length(sizes))[d$set]))
d$one <- as.integer(ave(d$x + rlogis(n), d$set, FUN = function(v) v == max(v)))
d <- d[sample(n), ]
write.csv(d, "tests/reference/matched.csv", row.names = FALSE, quote = FALSE)

tight <- coxph.control(eps = 1e-11, toler.chol = 1e-13)
facts <- function(fit) list(coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))),
                            loglik = fit$loglik, aic = AIC(fit), bic = BIC(fit))
exact <- function(formula) clogit(formula, d, control = tight)
robust <- function(by) {
  d$by <- d[[by]]
  facts(clogit(one ~ x + g + strata(set) + cluster(by), d, method = "breslow", control = tight))$se
}
full <- exact(case ~ x + g + strata(set))
limit <- function(side) uniroot(function(b) {
  d$fixed <- b * d$x
  held <- clogit(case ~ g + offset(fixed) + strata(set), d, control = tight)
  2 * (full$loglik[2] - held$loglik[2]) - qchisq(0.95, 1)
}, coef(full)[1] + c(0, side), tol = 1e-10)$root
one <- exact(one ~ x + g + strata(set))
answers <- list(
  fits = list(
    "case ~ x + g" = facts(full),
    "one ~ x + g" = facts(one),
    "case ~ x + x:age + offset(z)" = facts(exact(case ~ x + x:age + offset(z) + strata(set)))
  ),
  score = full$score,
  sequential = anova(full)$Chisq[-1],
  profile = c(limit(-1), limit(1)),
  link = unname(predict(one, type = "lp")),
  robust = sapply(c("set", "centre", "person"), robust, simplify = FALSE)
)
jsonlite::write_json(answers, "tests/reference/conditional.json", digits = 12, auto_unbox = TRUE)
