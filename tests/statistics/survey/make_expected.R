# Writes households.csv and expected.json. From this folder: Rscript make_expected.R
suppressPackageStartupMessages({
  library(survey)
  library(jsonlite)
})
options(survey.lonely.psu = "adjust", survey.replicates.mse = TRUE)

# Data ---------------------------------------------------------------------------------------------

# Four regions with unequal numbers of unequal villages. Village numbers repeat across regions.
set.seed(1)
villages <- c(north = 6, east = 8, south = 12, west = 16)
frame <- data.frame(region = rep(names(villages), villages), village = sequence(villages))
frame$villages <- c(north = 8, east = 40, south = 30, west = 200)[frame$region]
frame$arm <- ifelse(frame$village %% 2 == 0, "control", "treated")
level <- rnorm(nrow(frame), match(frame$region, names(villages)) / 2, 0.4)
row <- rep(seq_len(nrow(frame)), 1 + rgeom(nrow(frame), 0.15))
n <- length(row)
households <- transform(frame[row, ],
  id = row,
  w = round(rlnorm(n, 2, 0.6), 2),
  people = 1 + rpois(n, 2),
  income = round(rlnorm(n, 3 + level[row], ifelse(arm == "treated", 0.7, 0.3)), 3),
  owner = rbinom(n, 1, plogis(3 * (level[row] - 1.5))),
  rare = rbinom(n, 1, 0.03),
  even = seq_len(n) %% 2
)
households$owners <- rbinom(n, households$people, plogis(3 * (level[row] - 1.5)))
households$steady <- round(households$people / 2)
households$zone <- ifelse(households$id == which.max(tabulate(row)), "island", households$region)
# The kinds cut across regions, and most villages lack some. No "farm" is in the north, and the rich often do not answer.
households$kind <- sample(c("farm", "flat", "house"), n, TRUE, c(0.25, 0.3, 0.45))
households$kind[households$kind == "farm" & households$region == "north"] <- "flat"
households$spent <- ifelse(runif(n) < plogis(level[row] - 3), NA, round(households$income * runif(n, 0.4, 1), 3))
households$insured <- ifelse(runif(n) < 0.1, NA, rbinom(n, 1, plogis(level[row] - 1.5)))
households$offer <- sample(c("new", "old"), n, TRUE) # Unlike `arm`, it varies within villages.
write.csv(households, "households.csv", row.names = FALSE, quote = FALSE, na = "")

load_data <- function(name) {
  if (name == "households") return(read.csv("households.csv"))
  d <- read.csv(sprintf("../reference/data/%s.csv", name))
  if (name == "apistrat") {
    d$schools <- c(E = 4421, H = 755, M = 1018)[d$stype]
    d$awards <- as.integer(d$awards == "Yes")
  }
  if (name == "ships") d <- d[d$service > 0, ]
  d
}

# Definitions: each takes the rows d, the value column x, the call's keywords k and the confidence --

whole_design <- function(d, k) {
  pick <- function(key) if (is.character(k[[key]])) d[[k[[key]]]] else rep(k[[key]], nrow(d))
  weights <- pick("weights")
  if (is.null(weights) && is.null(k$population)) weights <- rep(1, nrow(d))
  svydesign(
    ids = if (is.null(k$cluster)) ~1 else reformulate(k$cluster), strata = pick("strata"),
    weights = weights, fpc = pick("population"), data = d, nest = TRUE
  )
}
jackknifed <- function(des) as.svrepdesign(des, type = if (des$has.strata) "JKn" else "JK1", mse = TRUE)
is_survey <- function(k) !is.null(k$strata) || !is.null(k$population)

# In a survey, the rows d are a subgroup of the frame k$whole. Otherwise they are a sample of their own.
design <- function(d, k, replicated = FALSE) {
  whole <- if (is_survey(k)) k$whole else d
  for (added in setdiff(names(d), names(whole))) whole[rownames(d), added] <- d[[added]]
  des <- whole_design(whole, k)
  (if (replicated) jackknifed(des) else des)[rownames(whole) %in% rownames(d), ]
}
kish <- function(des) sum(weights(des))^2 / sum(weights(des)^2)
t_value <- function(level, df) qt((1 + level) / 2, df)
around <- function(estimate, margin) c(estimate = estimate, lower = estimate - margin, upper = estimate + margin)

fit <- function(d, x, k, method) {
  des <- design(d, k)
  used <- design(d, k, method == "jackknife")
  r <- if (is.null(k$other)) svymean(reformulate(x), used) else svyratio(reformulate(x), reformulate(k$other), used)
  list(estimate = as.numeric(coef(r)), variance = as.numeric(SE(r))^2, df = degf(des))
}
survey_t <- function(method) function(d, x, k, level) {
  f <- fit(d, x, k, method)
  around(f$estimate, t_value(level, f$df) * sqrt(f$variance))
}
on_logs <- function(method) function(d, x, k, level) exp(survey_t(method)(d, sprintf("log(%s)", x), k, level))

wilson_cluster <- function(d, x, k, level) {
  if (!is.null(k$trials)) { # One 0/1 row for each trial, clustered by the row it came from.
    trials <- d[[k$trials]]
    d <- data.frame(row = rep(seq_along(trials), trials), hit = as.integer(sequence(trials) <= rep(d[[x]], trials)))
    return(wilson_cluster(d, "hit", list(cluster = "row"), level))
  }
  f <- fit(d, x, k, "jackknife")
  des <- design(d, k)
  cap <- kish(des)
  if (is_survey(k)) {
    plain <- data.frame(x = d[[x]], unit = as.character(des$cluster[[1]]), w = weights(des))
    cap <- cap * max(1, fit(plain, "x", list(cluster = "unit", weights = "w"), "jackknife")$variance / f$variance)
  }
  p <- f$estimate
  size <- min(p * (1 - p) / f$variance, cap)
  t <- t_value(level, f$df)
  if (!is.null(k$cluster)) { # Few clusters with events give fewer degrees of freedom, down to one row for each cluster.
    clusters <- function(values) {
      totals <- rowsum(values * weights(des), as.character(des$cluster[[1]]))
      sum(totals)^2 / sum(totals^2)
    }
    with_events <- min(clusters(d[[x]]), clusters(1 - d[[x]]))
    scarcity <- min(max((20 - with_events) / 10, 0), 1) / max(1.2 * with_events, 1)
    size <- max(size * (t / t_value(level, min(f$df, 1 / scarcity)))^2, min(size, clusters(1)))
  }
  ends <- (p + t^2 / (2 * size) + c(-1, 1) * t * sqrt(p * (1 - p) / size + t^2 / (4 * size^2))) / (1 + t^2 / size)
  if (!is.null(k$cluster)) { # Under three effective events, the inner bound moves to Clopper and Pearson's.
    n <- size * (t_value(level, Inf) / t)^2
    exact <- qbeta(c(1 - level, 1 + level) / 2, p * n + 0:1, (1 - p) * n + 1:0)
    outwards <- c((p < 0.5) * min(exact[1] - ends[1], 0), (p > 0.5) * max(exact[2] - ends[2], 0))
    ends <- ends + min(max(3 - min(p, 1 - p) * n, 0), 1) * outwards
  }
  c(estimate = p, lower = ends[1], upper = ends[2])
}

woodruff <- function(d, x, k, level) {
  des <- design(d, k)
  inverse <- function(p) as.numeric(coef(svyquantile(reformulate(x), des, p, ci = FALSE, qrule = "math")))
  estimate <- inverse(k$q)
  d$below <- as.numeric(d[[x]] <= estimate)
  f <- fit(d, "below", k, "linearized")
  margin <- t_value(level, f$df) * sqrt(k$q * (1 - k$q) * f$variance / (f$estimate * (1 - f$estimate)))
  # svyquantile centres on the share at or below the estimate, not on q.
  ends <- as.numeric(confint(svyquantile(reformulate(x), des, k$q, alpha = 1 - level, qrule = "math")))
  c(
    estimate = estimate, lower = inverse(k$q - margin), upper = inverse(k$q + margin),
    svyquantile_lower = ends[1], svyquantile_upper = ends[2]
  )
}

quasi_poisson <- function(d, x, k, level) {
  events <- d[[x]]
  exposure <- if (is.null(k$exposure)) rep(1, nrow(d)) else d[[k$exposure]]
  model <- glm(events ~ offset(log(exposure)), quasipoisson, control = list(epsilon = 1e-13, maxit = 100))
  dispersion <- sum(residuals(model, "pearson")^2) / model$df.residual
  scale <- max(1, dispersion * (t_value(level, model$df.residual) / t_value(level, Inf))^2)
  ends <- qgamma(c(1 - level, 1 + level) / 2, sum(events) / scale + 0:1) / (sum(exposure) / scale)
  c(estimate = sum(events) / sum(exposure), lower = ends[1], upper = ends[2])
}

corr_jackknife <- function(d, x, k, level) {
  z <- function(rows) atanh(cor(d[rows, x], d[rows, k$other], method = k$kind))
  n <- nrow(d)
  left_out <- sapply(-seq_len(n), z)
  tanh(around(z(seq_len(n)), t_value(level, n - 1) * sqrt((n - 1) / n * sum((left_out - mean(left_out))^2))))
}

delong_logit <- function(d, x, k, level) {
  curve <- pROC::roc(d[[k$labels]], d[[x]], levels = 0:1, direction = "<")
  auc <- as.numeric(curve$auc)
  plogis(around(qlogis(auc), t_value(level, Inf) * sqrt(pROC::var(curve, method = "delong")) / (auc * (1 - auc))))
}

welch_jackknife <- function(d, x, k, level) {
  control <- d[[k$by]] == k$control
  a <- fit(d[!control, ], x, k, "jackknife")
  b <- fit(d[control, ], x, k, "jackknife")
  variance <- a$variance + b$variance
  df <- variance^2 / (a$variance^2 / a$df + b$variance^2 / b$df)
  c(around(a$estimate - b$estimate, t_value(level, df) * sqrt(variance)), arm_estimate = a$estimate, control_estimate = b$estimate)
}

# Cases --------------------------------------------------------------------------------------------

cases <- list()
# Each case names its method, so that a change of defaults leaves it true.
record <- function(data, group, x, call, k, method, rows, levels = c(0.9, 0.99)) {
  k$method <- method
  cases[[length(cases) + 1]] <<- list(
    data = data, group = group, column = x, call = call, keywords = k, method = method,
    expected = setNames(lapply(levels, rows), levels)
  )
}
add <- function(data, x, call, k, define, method = NULL, group = NULL, levels = c(0.9, 0.99)) {
  whole <- load_data(data)
  d <- whole[complete.cases(whole[intersect(c(x, unlist(k)), names(whole))]), ]
  parts <- if (is.null(group)) list(d) else split(d, d[[group]])
  # A population that varies between groups makes them strata.
  framed <- c(k, list(whole = whole), if (is.character(k$population) && is.null(k$strata)) list(strata = group))
  rows <- function(level) lapply(unname(parts), function(part) c(
    as.list(define(part, x, framed, level)),
    n = if (is.null(k$trials)) nrow(part) else sum(part[[k$trials]]),
    if (!is.null(k$weights) && call != "compare") list(n_effective = kish(design(part, framed)))
  ))
  record(data, group, x, call, k, method, rows, levels)
}

full <- list(weights = "w", cluster = "village", strata = "region")
designs <- list(
  list("apiclus1", "api00", "api99", list(weights = "pw", cluster = "dnum")),
  list("apiclus1", "avg_ed", "api99", list(cluster = "dnum", population = 757)), # missing values
  list("apistrat", "enroll", "api_stu", list(weights = "pw")),
  list("apistrat", "enroll", "api_stu", list(population = 500)),
  list("apistrat", "enroll", "api_stu", list(strata = "stype")),
  list("apistrat", "enroll", "api_stu", list(strata = "stype", population = "schools")),
  list("apistrat", "api00", "api99", list(weights = "pw", strata = "stype", population = "schools")),
  list("apistrat", "api00", "api99", list(weights = "pw", strata = "stype", cluster = "dnum")),
  list("households", "income", "people", list(cluster = "id")),
  list("households", "income", "people", full),
  list("households", "income", "people", c(full, population = "villages")),
  list("households", "income", "people", list(cluster = "village", strata = "region", population = "villages"))
)
for (item in designs) {
  k <- item[[4]]
  for (method in c("linearized", "jackknife")) {
    add(item[[1]], item[[2]], "mean", k, survey_t(method), method)
    add(item[[1]], item[[2]], "ratio", c(other = item[[3]], k), survey_t(method), method)
    add(item[[1]], item[[2]], "geometric_mean", k, on_logs(method), method)
  }
}
add("households", "income", "mean", full, survey_t("jackknife"), "jackknife", "arm")
add("households", "income", "ratio", c(other = "people", full), survey_t("jackknife"), "jackknife", "arm")
add("households", "income", "mean", list(weights = "w", cluster = "village", population = "villages"), survey_t("jackknife"), "jackknife", "region")
add("apistrat", "api00", "mean", list(population = "schools"), survey_t("linearized"), "linearized", "stype")

lonely <- list(weights = "w", cluster = "id", strata = "zone")
add("households", "income", "mean", lonely, survey_t("linearized"), "linearized")
add("households", "income", "ratio", c(other = "people", lonely), survey_t("linearized"), "linearized")

# "even" alternates within clusters, so its effective size reaches the cap.
for (x in c("owner", "rare", "even")) {
  for (k in list(list(weights = "w"), list(cluster = "id"), full, c(full, population = "villages"))) {
    add("households", x, "proportion", k, wilson_cluster, "wilson-cluster")
  }
}
add("households", "owner", "proportion", full, wilson_cluster, "wilson-cluster", "arm")
add("apistrat", "awards", "proportion", list(weights = "pw", strata = "stype", population = "schools"), wilson_cluster, "wilson-cluster")
add("apistrat", "awards", "proportion", list(population = 500), wilson_cluster, "wilson-cluster")
for (x in c("owners", "steady")) add("households", x, "proportion", list(trials = "people"), wilson_cluster, "wilson-cluster")
add("households", "owners", "proportion", list(trials = "people"), wilson_cluster, "wilson-cluster", "region")

for (q in c(0.25, 0.5, 0.75)) {
  add("apiclus1", "api00", "quantile", list(q = q, weights = "pw", cluster = "dnum"), woodruff, "woodruff", levels = 0.9)
  add("apistrat", "enroll", "quantile", list(q = q, weights = "pw", strata = "stype"), woodruff, "woodruff")
  for (k in list(list(weights = "w"), list(cluster = "id"), full)) add("households", "income", "quantile", c(q = q, k), woodruff, "woodruff")
}

add("ships", "incidents", "rate", list(exposure = "service"), quasi_poisson, "quasi-poisson")
add("ships", "incidents", "rate", list(exposure = "service"), quasi_poisson, "quasi-poisson", "period")
add("airquality", "ozone", "rate", NULL, quasi_poisson, "quasi-poisson")
add("mtcars", "cyl", "rate", NULL, quasi_poisson, "quasi-poisson") # underdispersed: the exact interval

for (kind in c("pearson", "spearman")) {
  add("city", "u", "corr", list(other = "x", kind = kind), corr_jackknife, "jackknife")
  add("mtcars", "mpg", "corr", list(other = "cyl", kind = kind), corr_jackknife, "jackknife") # heavy ties
  add("airquality", "ozone", "corr", list(other = "temp", kind = kind), corr_jackknife, "jackknife", "month")
  add("households", "income", "corr", list(other = "w", kind = kind), corr_jackknife, "jackknife")
}

add("mtcars", "mpg", "auc", list(labels = "am"), delong_logit, "delong-logit")
add("birthwt", "age", "auc", list(labels = "low"), delong_logit, "delong-logit")
add("birthwt", "lwt", "auc", list(labels = "low"), delong_logit, "delong-logit", "smoke")

arms <- list(by = "arm", control = "control")
for (k in list(list(weights = "w"), list(cluster = "id"))) {
  add("households", "income", "compare", c(arms, k), welch_jackknife, "jackknife")
  add("households", "income", "compare", c(arms, statistic = "ratio", other = "people", k), welch_jackknife, "jackknife")
}
add("households", "income", "compare", c(arms, cluster = "village"), welch_jackknife, "jackknife", "region")

# Subgroups, straight from the functions that a user of R would call -------------------------------

homes <- load_data("households")
kinds <- sort(unique(homes$kind))
detailed <- function(estimate, error, df, level) {
  c(as.list(around(as.numeric(estimate), t_value(level, df) * as.numeric(error))), std_error = as.numeric(error), df = df)
}
surveys <- list(
  full, c(full, population = "villages"), list(cluster = "village", strata = "region", population = "villages"),
  list(weights = "w", strata = "region"), list(weights = "w", cluster = "id", population = 100)
)
for (k in surveys) for (method in c("linearized", "jackknife")) {
  des <- whole_design(homes, k)
  used <- if (method == "jackknife") jackknifed(des) else des
  answered <- function(of, x, kind) of[homes$kind == kind & !is.na(homes[[x]]), ]
  by_kind <- function(x, call, more, f, ...) {
    found <- svyby(reformulate(x), ~kind, used, f, ..., na.rm = TRUE)
    rows <- function(level) lapply(seq_along(kinds), function(at) {
      detailed(coef(found)[at], SE(found)[at], degf(answered(des, x, kinds[at])), level)
    })
    record("households", "kind", x, call, c(more, k, details = TRUE), method, rows, 0.9)
  }
  by_kind("spent", "mean", NULL, svymean)
  by_kind("spent", "total", NULL, svytotal)
  by_kind("insured", "total", NULL, svytotal)
  by_kind("spent", "ratio", list(other = "people"), svyratio, denominator = ~people)

  proportions <- function(level) lapply(kinds, function(kind) {
    df <- degf(answered(des, "insured", kind))
    found <- svyciprop(~insured, answered(used, "insured", kind), method = "mean", level = level, df = df)
    list(estimate = as.numeric(found), lower = max(confint(found)[1], 0), upper = min(confint(found)[2], 1))
  })
  record("households", "kind", "insured", "proportion", k, method, proportions, 0.9)

  # Villages lie in one `arm`, and in both kinds of `offer`.
  for (arms in list(list(by = "offer", control = "old"), list(by = "arm", control = "control"))) {
    differences <- function(level) lapply(kinds, function(kind) {
      model <- svyglm(as.formula(sprintf("spent ~ I(%s != '%s')", arms$by, arms$control)), answered(used, "spent", kind))
      detailed(coef(model)[2], SE(model)[2], degf(answered(des, "spent", kind)), level)
    })
    record("households", "kind", "spent", "compare", c(arms, k, details = TRUE), method, differences, 0.9)
  }
}
for (k in surveys[1:4]) add("households", "spent", "quantile", c(q = 0.5, k), woodruff, "woodruff", "kind", 0.9)

# Clusters in both arms make one sample of them, even without strata.
for (k in list(list(cluster = "id"), list(cluster = "id", weights = "w"))) for (method in c("linearized", "jackknife")) {
  des <- whole_design(homes, k)
  model <- svyglm(income ~ I(offer == "new"), if (method == "jackknife") jackknifed(des) else des)
  rows <- function(level) list(detailed(coef(model)[2], SE(model)[2], degf(des), level))
  record("households", NULL, "income", "compare", c(by = "offer", control = "old", k, details = TRUE), method, rows)
}

lines <- sapply(cases, function(case) toJSON(Filter(Negate(is.null), case), auto_unbox = TRUE, digits = I(13)))
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "expected.json")
cat(length(cases), "cases from", R.version.string, "survey", format(packageVersion("survey")), "pROC", format(packageVersion("pROC")), "\n")
