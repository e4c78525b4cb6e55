"""Validation of plugin options."""


def validate_option(is_valid: bool, message: str) -> None:
    if not is_valid:
        raise ValueError(message)


def validate_energy(energy: float) -> None:
    validate_option(0 < energy <= 1, f"energy must be above 0 and at most 1, not {energy}")


def validate_count(name: str, count: int) -> None:
    validate_option(count >= 1, f"{name} must be 1 or more, not {count}")
