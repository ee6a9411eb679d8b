# Writes apipop.csv. From this folder: Rscript make_apipop.R
data(api, package = "survey")
schools <- with(apipop, data.frame(dnum, stype, api00, api_stu = api.stu, enroll, meals, awards))
write.csv(schools, "apipop.csv", row.names = FALSE, quote = FALSE, na = "")
