# Fuzzy Bayes on LendingClub loans in three states. Try `scorehouse screen` too.
# Grade, interest rate and instalment are left out: the lender sets them after the application.
format_version: 1
warehouse: warehouse/fuzzy_lendingclub

history:
  path: ${SCOREHOUSE_DATA}/lendingclub/loans_2007_2011.csv.gz

key: loan_id

target:
  column: loan_status
  good: [Fully Paid, "Does not meet the credit policy. Status:Fully Paid"]
  bad: [Charged Off, "Does not meet the credit policy. Status:Charged Off"]
  loss_rate: (funded_amnt - total_rec_prncp - recoveries) / funded_amnt
  loss_cut: 0.5

columns:
  annual_inc: {group: repayment ability}
  dti: {group: repayment ability}
  loan_to_income: {expression: loan_amnt / annual_inc, group: repayment ability}
  emp_length: {type: category, group: repayment ability}
  verification_status: {type: category, group: repayment ability}
  home_ownership: {type: category, group: guarantees}
  loan_amnt: {group: loan}
  term: {type: category, group: loan}
  purpose: {type: category, group: loan}
  addr_state: {type: category, group: region}
  months_of_credit: {expression: "months_between(issue_d, earliest_cr_line)", group: credit record}
  delinq_2yrs: {group: credit record}
  inq_last_6mths: {group: credit record}
  mths_since_last_delinq: {group: credit record}
  mths_since_last_record: {group: credit record}
  open_acc: {group: credit record}
  total_acc: {group: credit record}
  pub_rec: {group: credit record}
  pub_rec_bankruptcies: {group: credit record}
  revol_bal: {group: credit record}
  revol_util: {group: credit record}
  issue_d: date
  earliest_cr_line: date
  funded_amnt: numeric
  total_rec_prncp: numeric
  recoveries: numeric

exclude: [funded_amnt, total_rec_prncp, recoveries]   # read only for the loss rate

model: fuzzy_bayes
