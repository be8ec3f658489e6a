# Times one task for r_peers.py: Rscript peers.R TASK FOLDER FORMULA LINK WEIGHTS

arguments <- commandArgs(trailingOnly = TRUE)
task <- arguments[1]
folder <- arguments[2]
formula <- as.formula(arguments[3])
family <- binomial(arguments[4])

read_column <- function(name) {
  path <- function(kind) file.path(folder, paste0(name, ".", kind))
  values <- readBin(path("values"), "double", file.size(path("values")) / 8)
  values[is.nan(values)] <- NA
  if (file.exists(path("text"))) {
    return(readLines(path("text"))[values])
  }
  if (file.exists(path("factor"))) {
    return(structure(as.integer(values), levels = readLines(path("factor")), class = "factor"))
  }
  values
}

columns <- sub("[.]values$", "", list.files(folder, "[.]values$"))
rows <- list2DF(sapply(columns, read_column, simplify = FALSE))
prior <- if (arguments[5] %in% columns) rows[[arguments[5]]]

need <- function(package) {
  if (!requireNamespace(package, quietly = TRUE)) {
    cat(package)
    quit(status = 3)
  }
}

fit_glm <- function() glm(formula, family, rows, weights = prior)
estimates <- function(fit) cbind(estimate = coef(fit), std_error = sqrt(diag(vcov(fit))))
mixed_estimates <- function(fit, fixed, covariance) {
  errors <- sqrt(diag(as.matrix(covariance(fit))))
  cbind(estimate = fixed(fit), std_error = errors, loglik = c(logLik(fit)))
}

# What comes before each function is not timed.
work <- switch(task,
  glm = function() estimates(fit_glm()),
  fixest = {
    need("fixest")
    fixest::setFixest_nthreads(0) # every core
    fixest::setFixest_ssc(fixest::ssc(FALSE))
    function() {
      estimates(fixest::feglm(formula, rows, family, vcov = "iid", weights = prior, notes = FALSE))
    }
  },
  fepois = {
    need("fixest")
    fixest::setFixest_nthreads(0)
    plain <- fixest::ssc(FALSE)
    function() estimates(fixest::fepois(formula, rows, cluster = ~cluster, ssc = plain, notes = FALSE))
  },
  clogit = {
    need("survival")
    library(survival)
    function() estimates(clogit(formula, rows))
  },
  glmer = {
    need("lme4")
    function() mixed_estimates(lme4::glmer(formula, rows, family), lme4::fixef, vcov)
  },
  glmmTMB = {
    need("glmmTMB")
    fixed <- function(fit) glmmTMB::fixef(fit)$cond
    function() mixed_estimates(glmmTMB::glmmTMB(formula, rows, family), fixed, \(fit) vcov(fit)$cond)
  },
  svyglm = {
    need("survey")
    function() {
      design <- survey::svydesign(~psu, strata = ~stratum, weights = ~w, data = rows, nest = TRUE)
      estimates(survey::svyglm(formula, design, family = quasibinomial))
    }
  },
  confint = {
    fit <- fit_glm()
    function() suppressMessages(confint(fit))
  },
  drop1 = {
    fit <- fit_glm()
    function() drop1(fit, test = "LRT")[-1, "LRT", drop = FALSE]
  },
  step = function() {
    step(do.call(glm, list(formula, family, quote(rows))), direction = "both", trace = 0)$anova["AIC"]
  },
  mice = {
    need("mice")
    function() {
      imputed <- mice::mice(rows, m = 5, maxit = 20, printFlag = FALSE, seed = 1)
      fits <- lapply(mice::complete(imputed, "all"), function(data) glm(formula, family, data))
      pooled <- mice::pool(fits)$pooled
      data.frame(estimate = pooled$estimate, std_error = sqrt(pooled$t), row.names = pooled$term)
    }
  },
  validate = {
    need("rms")
    fit <- rms::lrm(formula, rows, x = TRUE, y = TRUE)
    function() {
      set.seed(0)
      found <- rms::validate(fit, B = 200)[, "index.corrected"]
      c(auc = (1 + found[["Dxy"]]) / 2, brier = found[["B"]], calibration_slope = found[["Slope"]])
    }
  },
  slopes = {
    need("marginaleffects")
    fit <- glm(formula, family, rows)
    function() {
      slopes <- marginaleffects::avg_slopes(fit, newdata = rows)
      data.frame(estimate = slopes$estimate, std_error = slopes$std.error, row.names = slopes$term)
    }
  }
)

# The rules of timing.py.
times <- numeric()
repeat {
  start <- as.numeric(Sys.time())
  answer <- work()
  times <- c(times, as.numeric(Sys.time()) - start)
  if (min(times) > 2 || length(times) == 500 || (length(times) >= 3 && sum(times) > 1.5)) break
}
writeLines(format(min(times), digits = 9), file.path(folder, "seconds"))
write.csv(as.data.frame(answer), file.path(folder, "answer.csv"))
