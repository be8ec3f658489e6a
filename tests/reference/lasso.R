# glmnet's answers for tests/fitting/test_lasso.py. From the project's root:
#   Rscript tests/reference/lasso.R
set.seed(1)
n <- 60
d <- data.frame(a = round(rnorm(n), 2), b = round(100 * rnorm(n)), c = round(runif(n), 2))
d$g <- sample(c("p", "q", "r"), n, TRUE)
d$w <- sample(1:3, n, TRUE)
d$o <- round(rnorm(n, sd = 0.3), 2)
eta <- d$a - d$b / 200 + (d$g == "r")
d$binomial <- rbinom(n, 1, plogis(eta))
d$poisson <- rpois(n, exp(eta / 2))
d$gaussian <- round(eta + rnorm(n), 2)
d$gamma <- round(exp(eta / 2) * rgamma(n, 3, 3), 3)
d$multinomial <- as.integer(cut(eta + rlogis(n), c(-Inf, -1, 0, 1.5, Inf)))
X <- model.matrix(~ a + b + c + g, d)[, -1]

answer <- function(family, l1_ratio, standardize) {
  is_classes <- family == "multinomial"
  fit <- glmnet::glmnet(
    X, d[[family]], if (family == "gamma") Gamma("log") else family,
    weights = d$w, offset = if (!is_classes) d$o, alpha = l1_ratio, standardize = standardize,
    lambda = c(40, 20, 10, 6) / sum(d$w), control = list(thresh = 1e-20, epsnr = 1e-14, mxitnr = 200)
  )
  last <- function(beta) as.numeric(beta[, 4])
  if (is_classes) {
    beta <- sapply(coef(fit), last)
    beta <- as.numeric(beta[, -1] - beta[, 1])
  } else {
    beta <- last(coef(fit))
  }
  list(family = family, l1_ratio = l1_ratio, standardize = standardize, coef = beta)
}

# glmnet's Gaussian elastic net rescales the outcome, so only its lasso has our objective.
cases <- expand.grid(
  family = c("binomial", "poisson", "gaussian", "gamma", "multinomial"),
  l1_ratio = c(1, 0.4), standardize = c(TRUE, FALSE), stringsAsFactors = FALSE
)
cases <- cases[cases$family != "gaussian" | cases$l1_ratio == 1, ]
answers <- unname(Map(answer, cases$family, cases$l1_ratio, cases$standardize))
jsonlite::write_json(
  list(data = as.list(d), answers = answers), "tests/reference/lasso.json",
  auto_unbox = TRUE, digits = 10
)
