# The Bayesian-network classifiers on German credit, with the costs that come with the data.
format_version: 1
warehouse: warehouse/bayes_german
# The study lets age count against the elderly, as a US lender may not.
age_rule: false

history:
  path: ${SCOREHOUSE_DATA}/german/german.data
  csv:
    delimiter: " "
    names: [checking_account, duration, credit_history, purpose, amount, savings, employment,
      instalment_rate, personal_status, debtors, residence, property, age, instalment_plans, housing,
      existing_credits, job, dependants, telephone, foreign_worker, outcome]

target: {column: outcome, bad: [2], good: [1]}

columns:
  checking_account: category
  duration: numeric
  credit_history: category
  purpose: category
  amount: numeric
  savings: category
  employment: category
  instalment_rate: numeric
  personal_status: category
  debtors: category
  residence: numeric
  property: category
  age: numeric
  instalment_plans: category
  housing: category
  existing_credits: numeric
  job: category
  dependants: numeric
  telephone: category
  foreign_worker: category

# The study used these. A lender should not.
protected: [personal_status, foreign_worker]
allow_protected: [personal_status, foreign_worker]

model: fan

decision: {cost_of_approving_bad: 5, cost_of_refusing_good: 1}
