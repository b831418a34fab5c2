"""Signal detection: telling two classes apart, and leaning to one of them."""

from statistics import NormalDist


def sensitivity_and_bias(
    hits: float, signals: float, false_alarms: float, noises: float
) -> tuple[float, float] | None:
    """d′ and the criterion c. A positive c leans to "no signal".

    A rate of 0 or 1 is moved half a trial inward; other rates are left as they are.
    """
    if not signals or not noises:
        return None
    z_hit, z_false = _z(hits, signals), _z(false_alarms, noises)
    return z_hit - z_false, -(z_hit + z_false) / 2 + 0.0


def _z(count: float, trials: float) -> float:
    return NormalDist().inv_cdf(min(max(count, 0.5), trials - 0.5) / trials)
