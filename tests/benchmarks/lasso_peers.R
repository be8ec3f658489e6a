# Times cv.glmnet on the files that lasso.py writes: Rscript lasso_peers.R FOLDER
if (!requireNamespace("glmnet", quietly = TRUE)) quit(status = 3)
file <- function(name) file.path(commandArgs(TRUE)[1], name)
numbers <- function(name) readBin(file(name), "double", file.size(file(name)) / 8)
y <- numbers("y")
X <- matrix(numbers("X"), nrow = length(y), byrow = TRUE)
strengths <- numbers("strengths")
seconds <- system.time(
  search <- glmnet::cv.glmnet(X, y, family = "binomial", lambda = head(strengths, -1), nfolds = 5)
)[["elapsed"]]
writeBin(c(seconds, as.numeric(coef(search, s = tail(strengths, 1)))), file("answer"))
