# Run from the project's root. Writes R's answers for the further families on patients.csv.
library(MASS)
d <- read.csv("tests/reference/patients.csv")
d <- na.omit(d[c("glucose", "visits", "age", "arm", "years", "copies")])
tight <- glm.control(epsilon = 1e-14, maxit = 200)
facts <- function(fit) list(
  coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))),
  p_value = unname(coef(summary(fit))[, 4]),
  statistics = c(deviance(fit), fit$null.deviance, summary(fit)$dispersion, AIC(fit), BIC(fit))
)
answers <- list()
families <- list(gaussian = c("identity", "log", "inverse"), Gamma = c("inverse", "log", "identity"),
                 inverse.gaussian = c("1/mu^2", "log", "inverse", "identity"))
for (name in names(families)) for (link in families[[name]]) {
  fit <- glm(glucose ~ age + arm, do.call(name, list(link = link)), d, copies, control = tight)
  answers[[paste(name, link)]] <- c(facts(fit), list(drop1 = drop1(fit, test = "F")$Deviance[-1]))
}

linear <- lm(glucose ~ age + arm, d, weights = copies)
answers$lm <- list(
  r2 = c(summary(linear)$r.squared, summary(linear)$adj.r.squared),
  limits = unname(predict(linear, d[1:3, ], interval = "prediction", weights = 2))
)

# A multiplier that the model lacks makes the counts overdispersed. The tests build the same column.
d$counts <- d$visits * (1 + seq_len(nrow(d)) %% 4)
nb <- function(formula) glm.nb(formula, d, weights = copies, control = glm.control(1e-12, 200))
fit <- nb(counts ~ age + arm + offset(log(years)))
without <- list(nb(counts ~ arm + offset(log(years))), nb(counts ~ age + offset(log(years))))
answers$glm.nb <- c(facts(fit), list(
  theta = c(fit$theta, fit$SE.theta),
  lr = sapply(without, function(small) fit$twologlik - small$twologlik), aic = sapply(without, AIC)
))
writeLines(jsonlite::toJSON(answers, digits = 13, pretty = TRUE), "tests/reference/families.json")
