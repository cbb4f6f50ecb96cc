import duckdb
import pandas as pd
import pytest

from tests.portfolio import Portfolio, accounts


class Lender(Portfolio):
    """A portfolio whose models are made elsewhere."""

    @property
    def loans(self):
        return pd.read_csv(self.folder / "history.csv")

    @property
    def tonight(self):
        """With blanks and a category that the history never has."""
        drop = accounts(300)
        drop.loc[:1, "purpose"], drop.loc[2:3, "housing"], drop.loc[4:5, "utilisation"] = "yacht", None, None
        return pd.read_csv(self.write_drop("2026-01-31", drop))

    def scores(self):
        self.succeed("score", "--date", "2026-01-31")
        return self.query("from scores order by account_id")

    def scores_by_sql(self):
        with duckdb.connect() as connection:
            drop = str(self.folder / "drops" / "2026-01-31.csv")
            connection.register("portfolio", connection.read_csv(drop, all_varchar=True))
            return (
                connection.sql(self.succeed("models", "export", "--format", "sql")).order("account_id").df()
            )

    def refusal(self, *arguments):
        result = self.run("models", "import", *arguments)
        assert result.status in (2, 3), result.output
        assert not self.warehouse.models.versions()
        return " ".join(result.output.split())


@pytest.fixture
def lender(tmp_path):
    return Lender.synthetic(tmp_path / "lender", rows=1500)
