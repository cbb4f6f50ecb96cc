# The demo portfolio. Every borrower in it is synthetic.
format_version: 1

history:
  path: history.csv
  date: issued   # the latest fifth of the loans is the holdout

portfolio:
  path: "drops/{date}.csv"

key: account_id

target:
  column: defaulted
  bad: [1]
  good: [0]

columns:
  age: {type: numeric, reason: Age, group: applicant}
  sex: category
  income: {type: numeric, reason: Low income, missing_reason: Income not declared, group: repayment ability}
  income_verified: {type: boolean, reason: Income not verified, group: repayment ability}
  years_employed: {type: numeric, reason: Short time in employment, group: repayment ability}
  housing: {type: category, reason: Housing, group: guarantees}
  purpose: {type: category, reason: Purpose of the loan, group: loan}
  loan_amount: {type: numeric, reason: Size of the loan, group: loan}
  loan_to_income:
    expression: loan_amount / income
    reason: Loan large for the income
    group: repayment ability
  utilisation: {type: numeric, reason: High use of credit limits, group: credit record}
  late_payments: {type: numeric, trend: ascending, reason: Late payments, group: credit record}
  months_since_delinquency:
    special_codes: [-9, -7]   # no bureau file; never delinquent
    reason: Recent delinquency
    missing_reason: No credit file
    group: credit record
  enquiries: {type: numeric, reason: Many recent enquiries, group: credit record}
  loss_amount: numeric

exclude: [loss_amount]   # known only after a default
protected: [sex]
age_column: age   # never counts against an applicant of 62 or over

expected_loss:
  lgd: 0.5
  exposure: loan_amount
