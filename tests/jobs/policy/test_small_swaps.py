"""`models compare` keeps to `reports.smallest_group`, as its page does."""

from tests.jobs.policy.night import DAY


def test_the_terminal_shows_no_bad_rate_of_a_small_set(own):
    def figures(said):
        return {
            line[:16].strip(): len(line[16:].split()) for line in said.splitlines() if line.startswith(names)
        }

    names, command = ("approved by both", "swapped in"), ("models", "compare", "v1", "v2", "--date", DAY)
    own.configure(reports={"smallest_group": 1})
    assert list(figures(own.succeed(*command)).values()) == [5, 5]
    small = own.query("select matched from swap_sets where swap_set = 'swapped in'").matched.item()
    own.configure(reports={"smallest_group": small + 1})
    said = own.succeed(*command)
    assert list(figures(said).values()) == [5, 4] and f"under {small + 1} accounts are not shown" in said
