# Writes the synthetic completed.csv, and mice's pooled answers for it in pooling.json.
# Run from the project's root. It needs mice, mitml and jsonlite.
suppressMessages(library(mice))
set.seed(1)
n <- 80
rows <- data.frame(x = round(rnorm(n), 2), z = round(rnorm(n), 2), g = factor(sample(c("a", "b", "c"), n, TRUE)))
eta <- 0.8 * rows$x - 0.5 * (rows$g == "b")
rows$y <- rbinom(n, 1, plogis(eta))
rows$k <- rpois(n, exp(eta / 2))
rows$a <- round(eta + rnorm(n), 2)
rows$x[sample(n, 20)] <- NA
rows$g[sample(n, 15)] <- NA
imputed <- mice(rows, m = 6, printFlag = FALSE)
write.csv(complete(imputed, "long"), "tests/reference/completed.csv", row.names = FALSE)

answers <- function(outcome, family) {
  fits <- function(terms) {
    as.mira(lapply(complete(imputed, "all"), function(data) {
      glm(reformulate(terms, outcome), family, data, control = list(epsilon = 1e-14))
    }))
  }
  d1 <- function(large, small) as.list(D1(fits(large), fits(small))$result[1, ])
  pooled <- pool(fits("x + z + g"))
  list(
    outcome = outcome,
    tidy = summary(pooled, "all", conf.int = TRUE),
    g = d1("x + z + g", "x + z"),
    x = d1("x + z + g", "z + g"),
    interaction = d1("x * g + z", "x + z + g")
  )
}
found <- Map(answers, c(binomial = "y", poisson = "k", gaussian = "a"), c(binomial, poisson, gaussian))
jsonlite::write_json(found, "tests/reference/pooling.json", digits = NA, auto_unbox = TRUE, dataframe = "columns")
