"""The institutions and rules that come with normpot. Each file is short, and can be copied."""

from normpot.institutions.library import rules
from normpot.institutions.library.contract import Contract
from normpot.institutions.library.enforcement import Enforcement
from normpot.institutions.library.fine import Fine
from normpot.institutions.library.gifting import Gifting
from normpot.institutions.library.inequity_aversion import InequityAversion
from normpot.institutions.library.peer_sanction import PeerSanction
from normpot.institutions.library.planner import Planner
from normpot.institutions.library.price_list import PriceList
from normpot.institutions.library.reputation import Reputation
from normpot.institutions.library.social_value_orientation import SocialValueOrientation
from normpot.institutions.library.subsidy import Subsidy
from normpot.institutions.library.tax import Tax
from normpot.institutions.library.time_out import TimeOut
from normpot.institutions.library.vote import Vote

__all__ = [
    "Contract",
    "Enforcement",
    "Fine",
    "Gifting",
    "InequityAversion",
    "PeerSanction",
    "Planner",
    "PriceList",
    "Reputation",
    "SocialValueOrientation",
    "Subsidy",
    "Tax",
    "TimeOut",
    "Vote",
    "rules",
]
