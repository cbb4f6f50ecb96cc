# The demo's credit cards, with a row per account and month. Every one of them is synthetic.
format_version: 1

history:
  path: history.csv
  date: month_end

portfolio:
  path: "drops/{date}.csv"   # later snapshots; their past comes from the history

key: account_id

target:
  ever: dpd >= 90
  within: 6 months

columns:
  opened: date
  product: {type: category, reason: Kind of card}
  credit_limit: {type: numeric, reason: Low credit limit}
  balance: numeric
  payment: numeric
  dpd: {type: numeric, reason: In arrears}
  utilisation: {expression: balance / credit_limit, reason: High use of the limit}
  mean_utilisation: {of: utilisation, over: 6 months, take: mean, reason: Lasting high use of the limit}
  share_repaid: {expression: payment / balance, reason: Small last payment}
  lowest_payment: {of: payment, over: 3 months, take: min, reason: Small payments}
  times_late: {of: dpd > 0, over: 6 months, take: count, reason: Late payments}

exclude: [balance, payment]

expected_loss:
  lgd: 0.7
  exposure: balance

schedule:
  cron: "0 2 1 * *"   # the night after each snapshot
  lag_days: 1
