# mice's default chained equations, pooled, for each sample in a file of imputation_coverage.py.
# Arguments: the samples, the file for the answers, the formula, the terms, m and the rounds.
suppressMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
formula <- as.formula(arguments[3])
set.seed(1)

analyse <- function(sample) {
  imputed <- mice(sample[all.vars(formula)], m = as.integer(arguments[5]),
                  maxit = as.integer(arguments[6]), printFlag = FALSE)
  fits <- lapply(complete(imputed, "all"), function(data) glm(formula, binomial, data))
  sapply(strsplit(arguments[4], ",")[[1]], function(term) {
    estimates <- sapply(fits, function(fit) coef(fit)[term])
    variances <- sapply(fits, function(fit) vcov(fit)[term, term])
    pooled <- pool.scalar(estimates, variances, n = nrow(sample), k = length(coef(fits[[1]])))
    pooled$qbar + c(0, -1, 1) * qt(0.975, pooled$df) * sqrt(pooled$t)
  })
}

write.csv(t(sapply(split(rows, rows$sample), analyse)), arguments[2], row.names = FALSE)
