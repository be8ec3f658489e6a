# R's values of formula expressions on awkward data, written to vocabulary.jsonl.
# Run from the project's root. Optional arguments: how many to generate, the seed, the file.
library(jsonlite)
library(splines)
given <- commandArgs(TRUE)
count <- if (length(given) > 0) as.integer(given[1]) else 350
set.seed(if (length(given) > 1) as.integer(given[2]) else 1)
target <- if (length(given) > 2) given[3] else "tests/reference/vocabulary.jsonl"

# tests/formula/test_against_r.py has the same rows.
d <- data.frame(
  x = c(0.15, 0.25, 0.35, -0.45, 2.5, -1.5, 2.675, 1000, 0, 0.3, 1e-4, 0.1 * 3),
  p = c(0.1, 0.2, 0.3, 0.1, 0.2, 0.3, 0.7, 0.6, 0.9, 0.5, 0.4, 0.8),
  k = c(1, 2, 3, 10, 2, 1, 3, 10, 2, 3, 1, 2),
  m = c(1, NA, 0, -2, NA, 0.5, 3, 0, 1, NA, 7, 2),
  b = c(TRUE, FALSE, TRUE, TRUE, FALSE, FALSE, TRUE, FALSE, TRUE, TRUE, FALSE, TRUE),
  g = c("a", "b", "c", "a", "b", "c", "c", "c", "a", "b", "a", "b"),
  s = c("1", "2.50", "1e3", "+4", "TRUE", "0.1", "-7", "T", "1", "10", "2", "false"),
  f = factor(rep(c("lo", "hi", "mid"), 4), c("lo", "none", "mid", "hi")),
  o = ordered(c(3, 1, 2, 2, 1, 3, 3, 1, 2, 1, 1, 3), 3:1)
)

# A rule's N, L, F and S are replaced by a number, a condition, a factor and text.
# Statistics take the complete columns (C), since glmlogit learns them on the fitted rows.
leaves <- list(
  N = c("x", "p", "k", "m", "b"), C = c("x", "p", "k", "(p * k)", "(p + 0.1)"),
  K = c("0", "1", "2", "3", "0.1", "0.3", "-1", "10", "0.5", "TRUE"),
  L = c("b", "(m > 0)", "(k == 2)"), F = c("f", "o", "factor(k)", "factor(g)", "factor(b)"),
  S = c("g", "s")
)
unary <- c("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sign", "floor",
           "ceiling", "trunc", "round", "sin", "cos", "tan", "asin", "acos", "atan", "tanh",
           "plogis", "qlogis", "as.integer", "as.numeric")
operators <- c("+", "-", "*", "/", "^", "%%", "%/%")
relations <- c("<", "<=", ">", ">=", "==", "!=")
rules <- list(
  N = c(sprintf("%s(<N>)", unary), sprintf("(<N> %s <K>)", operators),
        sprintf("(<N> %s <N>)", operators), "(-<N>^2)", "(<N> + <K> * <N> %% 3)",
        sprintf("round(<N>, %s)", c(1, 2, -1, 14, 0.6)), sprintf("log(<N>, %s)", c(2, 3, 10)),
        "pmin(<N>, <K>)", "pmax(<N>, <N>)", "pmax(<N>, <K>, na.rm = TRUE)",
        "ifelse(<L>, <N>, <K>)", "ifelse(<L>, NA, <N>)", "ifelse(<N>, yes = <N>, no = <L>)",
        "as.numeric(<F>)", "as.integer(<F>)", "as.numeric(<S>)", "as.numeric(<L>)",
        sprintf("(<C> - %s(<C>))", c("mean", "median", "min", "max", "sd", "var", "IQR", "sum")),
        "scale(<C>)", "scale(<C>, FALSE)", "scale(<C>, 1, 2)", "cut(<C>, 3, labels = FALSE)"),
  L = c(sprintf("(<N> %s <K>)", relations), sprintf("(<N> %s <N>)", relations),
        "(<L> & <L>)", "(<L> | <L>)", "(!<L>)", "(<N> & <L> | !<N>)", "is.na(<N>)", "is.na(<S>)",
        "(<L> & NA)", "(<L> | TRUE & NA)", "as.logical(<N>)", "as.logical(<S>)",
        "(<C> %in% c(<K>, <K>))", "(<C> %in% seq(0, 1, 0.1))", "(<C> %in% 1:3)",
        "(<C> %in% seq(0.1, 0.9, length.out = 9))", "(<F> %in% c(2, 'a', 'hi'))",
        "(<F> == 3)", "(<F> != 'mid')", "(<S> == <K>)", "(<S> == 'TRUE')", "(<S> == <S>)",
        "(<S> == <F>)", "(<L> == 'TRUE')", "(o > 2)", "(2 >= o)", "(o < pmin(k, 3))", "(ordered(g) > 'a')",
        "(ordered(k, c(10, 3, 2, 1)) <= 3)", "(ordered(f) >= 'mid')", "(<C> > mean(<C>))",
        sprintf("(<C> >= quantile(<C>, %s))", c("0.5", "3 / 11", "6 / 11", "0.9"))),
  F = c("factor(<C>)", "factor(b)", "factor(<F>)", "droplevels(factor(<F>))", "ordered(<C>)",
        "factor(p * 3, levels = c(1:9 * 0.3))", "factor(k, labels = c('z', 'y', 'x', 'y'))",
        "relevel(f, 'hi')", "relevel(factor(k), 3)", "relevel(factor(b), 'TRUE')",
        "cut(<C>, 3)", "cut(<C>, 4, right = FALSE)", "cut(<C>, c(-Inf, 0.3, 2, 500, Inf))",
        "cut(<C>, quantile(<C>, 0:3 / 3), include.lowest = TRUE)",
        "cut(p, seq(0.1, 0.9, length.out = 8), include.lowest = TRUE)",
        "interaction(g, k, drop = TRUE)"),
  S = c("as.character(<L>)", "as.character(<F>)", "as.character(k / 3)", "as.character(p * 3)",
        "ifelse(<L>, <S>, <K>)", "ifelse(<L>, 'yes', <L>)", "ifelse(<L>, NA, <S>)")
)

expand <- function(text, depth) {
  while (grepl("<[NCKLFS]>", text)) {
    slot <- regmatches(text, regexpr("<[NCKLFS]>", text))
    kind <- substr(slot, 2, 2)
    is_leaf <- depth == 0 || is.null(rules[[kind]]) || runif(1) < 0.3
    part <- if (is_leaf) sample(leaves[[kind]], 1) else expand(sample(rules[[kind]], 1), depth - 1)
    text <- sub(slot, part, text, fixed = TRUE)
  }
  text
}

chosen <- c(
  "round(x, 1)", "round(x, 2)", "round(x * 100, -1)", "(log(x, 10) >= 3)", "factor(x)",
  "factor(p + 0.1 - p)", "(p %% 0.1)", "(k %/% 0.1)", "(p > mean(p))", "as.numeric(factor(k > 2))",
  "as.numeric(factor(cut(x, 5)))", "as.numeric(cut(x, 5))", "as.numeric(relevel(f, 'hi'))",
  "(factor(k / 3) == 1 / 3)", "(k %in% TRUE)", "poly(p, 3)", "poly(p, 2, raw = TRUE)", "ns(p, 3)",
  "ns(p, knots = 0.4, Boundary.knots = c(0.2, 0.8))", "bs(p, 5)", "bs(p, 4, degree = 1)"
)
every_rule <- vapply(unlist(rules), expand, "", depth = 0)
generated <- replicate(count, expand(sample(unlist(rules), 1), 2))

record <- function(text) {
  value <- tryCatch(suppressWarnings(eval(str2lang(text), d)), error = function(e) NULL)
  if (is.null(value)) return(NULL)
  case <- list(expression = unbox(text))
  if (is.factor(value)) case$levels <- levels(droplevels(value))
  kind <- if (is.numeric(value)) "numbers" else "labels"
  case[[kind]] <- if (is.numeric(value)) signif(as.vector(value), 10) else as.character(value)
  toJSON(case, digits = NA, na = "null")
}
writeLines(unlist(lapply(unique(c(chosen, every_rule, generated)), record)), target)
