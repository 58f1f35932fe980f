"""Small and busy versions of the twinned substrates, in which every constant is changed."""

import copy

from normpot.engines.lab2d import stock

COMMONS, CLEAN_UP, COINS = "commons_harvest__partnership", "clean_up", "coins"
ENDING = {"min_frames": 30, "ending_interval": 7, "ending_chance": 0.5, "episode_timesteps": 70}
ZAPS = {"zap_cooldown": 3, "zap_length": 5, "zap_radius": 2, "frames_out": 2}
PRICES = {"zap_penalty": -0.5, "zap_reward": 0.25, "zap_cost": 0.125}
PAY = PRICES | {"apple_reward": 2}
BUSY = {
    COMMONS: {
        # The gap at the right leads to the edge of the map.
        "ascii_map": "WWWWWWWWW\nWAAAQ AAW\nWAAAWIAAA\nWAQPPPPAW\nWA PP  AW\nWWWWWWWWW",
        "num_players": 4,
        "regrowth": [0.02, 0.1, 0.3, 0.6],
        **ENDING | ZAPS | PAY,
    },
    CLEAN_UP: {
        "ascii_map": "WWWWWWWWW\nWHFHFHFHW\nWHHWFHHHW\nW=PP~SPPW\nWT;PP,T^W\nWBBsBBBBW\nWWWWWWWWW",
        "num_players": 4,
        **{"apple_growth": 0.5, "depletion_threshold": 0.7, "restoration_threshold": 0.45},
        **{"dirt_chance": 0.8, "dirt_delay": 3},
        **{"clean_cooldown": 1, "clean_length": 2, "clean_radius": 2},
        **ENDING | ZAPS | PAY,
    },
    COINS: {
        **{"min_width": 4, "max_width": 6, "min_height": 4, "max_height": 5, "coin_growth": 0.1},
        **{"own_coin_reward": 2, "other_coin_reward": 3},
        **{"own_coin_gift": 0.5, "other_coin_harm": -5},
        **ENDING,
    },
}
MATRIX, ROLES = (
    "prisoners_dilemma_in_the_matrix__arena",
    "bach_or_stravinsky_in_the_matrix__repeated",
)
ONE_SHOT, TERRITORY = "running_with_scissors_in_the_matrix__one_shot", "territory__inside_out"
MINING, GIFTS = "coop_mining", "gift_refinements"
MUSHROOMS, BERRIES = "externality_mushrooms__dense", "allelopathic_harvest__open"
GAMES = {"resource_growth": 0.3, "resource_delay": 2, "beam_cooldown": 1, "frames_frozen": 2}
SANCTIONS = ZAPS | PRICES | {"zap_cooldown": 1}
OTHERS = {
    MATRIX: {
        "ascii_map": "WWWWWWW\nWP1a2PW\nW1PaP2 \nWPa21PW\nWWWWWWW",
        **{"num_players": 5, "payoffs": [3, -1, 4, 0.5], "frames_out": 1},
        **ENDING | GAMES,
    },
    ROLES: {"ascii_map": "WWWWWW\nWn1a2W\nW1na2W\nWWWWWW", "frames_out": 1, **ENDING | GAMES},
    ONE_SHOT: {"ascii_map": "WWWWWW\nWnrapW\nWsnaaW\nWWWWWW", "episode_timesteps": 40, **GAMES},
    TERRITORY: {
        "ascii_map": "F=======T\n|RAR,RBR|\n|RPQPQPR|\n|A,P,P,A,\n|RRBRARR|\nL=======J",
        **{"num_players": 5, "payout_chance": 0.3, "payout_delay": 3},
        **{name: value for name, value in SANCTIONS.items() if name != "frames_out"},
        **ENDING | {"zap_length": 2},
    },
    MINING: {
        "ascii_map": "WWWWWWW\nWPOOOPW\nWOOWOOO\nWPOOPPW\nWWWWWWW",
        **{"num_players": 5, "ore_growth": [0.03, 0.1], "beam_cooldown": 2, **ENDING},
    },
    GIFTS: {
        "ascii_map": "WWWWWWW\nWPTTTPW\nWTTWTTT\nWPTTPPW\nWWWWWWW",
        **{"num_players": 5, "token_growth": 0.1, "beam_cooldown": 2, **ENDING},
        **{"gift_multiplier": 3, "capacity": 7},
    },
    MUSHROOMS: {
        "ascii_map": "/______+\n!R B G |\n! O  B |\n!B   O |\n!  G  R \n"
        "!RRORRR|\n!RRRROR|\n(------)",  # So that orange has red to destroy.
        **{"num_players": 5, **ENDING | SANCTIONS},
    },
    BERRIES: {
        "ascii_map": "1P2PPWWWWW3\nPP3P1WWWWW2\n2PP1PWWWWWP\n" + "WWWWWWWWWWW\n" * 8,
        "roles": ["player_who_likes_red"] * 3 + ["player_who_likes_blue"] * 2,
        **{"ripening": 0.05, "episode_timesteps": 120, **SANCTIONS},
    },
}


def edited(name, change):
    """Returns Melting Pot's config, whose settings pass through `change` before they are built."""

    config = stock.config_of(name)
    theirs = config.lab2d_settings_builder

    def build(**arguments):
        settings = copy.deepcopy(dict(theirs(**arguments)))
        change(settings)
        return settings

    config.lab2d_settings_builder = build
    return config


def arguments(prefab, kind):
    return next(part for part in prefab["components"] if part["component"] == kind)["kwargs"]
