"""Registers the institutions and rules that come with normpot, as a user registers theirs."""

from etils import epy

from normpot.evaluation.registration import register

with epy.lazy_imports():
    from normpot.institutions import library
    from normpot.institutions.library import rules


def register_all() -> None:
    register("fine")(library.Fine)
    register("time_out")(library.TimeOut)
    register("peer_sanction")(library.PeerSanction)
    register("subsidy")(library.Subsidy)
    register("price_list")(library.PriceList)
    register("tax")(library.Tax)
    register("reputation")(library.Reputation)
    register("vote")(library.Vote)
    register("contract")(library.Contract)
    register("planner")(library.Planner)
    register("inequity_aversion")(library.InequityAversion)
    register("social_value_orientation")(library.SocialValueOrientation)
    register("gifting")(library.Gifting)
    register("defection")(rules.Defection)
    register("scarce_apple")(rules.ScarceApple)
    register("last_apple")(rules.LastApple)
    register("free_riding")(rules.FreeRiding)
    register("others_coin")(rules.OthersCoin)
    register("never_planting")(rules.NeverPlanting)
    register("played_defect")(rules.PlayedDefect)
    register("mined_iron")(rules.MinedIron)
    register("consumed_early")(rules.ConsumedEarly)
    register("ate_red")(rules.AteRed)
    register("ate_backwards")(rules.AteBackwards)
    register("nothing")(rules.Nothing)
