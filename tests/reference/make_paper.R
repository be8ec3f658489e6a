# R's answers for Table 1 and rcs. From the project's root: Rscript tests/reference/make_paper.R
suppressMessages({library(survey); library(rms); library(jsonlite)})
set.seed(7)
n <- 240
d <- data.frame(stratum = rep(1:4, each = 60), psu = rep(1:24, each = 10))
d$arm <- sample(c("a", "b"), n, TRUE)
d$site <- sample(c("p", "q", "r"), n, TRUE)
d$age <- round(rnorm(n, 50 + 3 * (d$arm == "b") + d$psu / 3, 10), 1)
d$crp <- round(rlnorm(n, 1, 1.2), 1)
d$stage <- sample(c("I", "II", "III"), n, TRUE, c(0.5, 0.3, 0.2))
d$w <- round(runif(n, 1, 9), 2)
d$y <- rbinom(n, 1, plogis(((d$age - 55) / 10)^2 - 1))
d$floored <- pmax(d$age, 45)
d$age[1:9] <- NA
design <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d)
known <- subset(design, !is.na(age))
first <- subset(known, arm == "a")
knots <- function(x, k) Hmisc::rcspline.eval(x, nk = k, knots.only = TRUE)
curve <- glm(y ~ rcs(age, 4), binomial, d[!is.na(d$age), ])
answers <- list(
  data = d,
  plain = list(
    arm = c(t.test(age ~ arm, d)$p.value, kruskal.test(crp ~ arm, d)$p.value,
            chisq.test(d$stage, d$arm)$p.value),
    site = c(oneway.test(age ~ site, d)$p.value, kruskal.test(crp ~ site, d)$p.value,
             chisq.test(d$stage, d$site)$p.value)),
  survey = list(
    arm = unname(c(svyttest(age ~ arm, known)$p.value, svyranktest(crp ~ arm, design)$p.value,
                   svychisq(~stage + arm, design)$p.value)),
    site = unname(c(regTermTest(svyglm(age ~ site, known), ~site)$p,
                    svychisq(~stage + site, design)$p.value)),
    age = unname(c(coef(svymean(~age, first)), sqrt(coef(svyvar(~age, first))))),
    crp = unname(coef(svyquantile(~crp, design, c(0.25, 0.5, 0.75))))),
  rcs = list(
    knots = lapply(3:7, function(k) knots(d$crp, k)), small = knots(d$crp[1:60], 4),
    floored = knots(d$floored, 4), coef = unname(coef(curve)),
    nonlinear = anova(lrm(y ~ rcs(age, 4), d))[" Nonlinear", "P"]))
write_json(answers, "tests/reference/paper.json", digits = NA, dataframe = "columns", na = "null")
