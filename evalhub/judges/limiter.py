import anyio


class AdaptiveLimiter:
    """How many calls may be in flight: halved by a rate limit, and won back a call at a time."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.slots = anyio.CapacityLimiter(most)
        self.not_before = 0.0
        self.slowed_at = 0.0
        self.successes = 0

    async def wait(self) -> None:
        while anyio.current_time() < self.not_before:
            await anyio.sleep_until(self.not_before)

    def slow_down(self, sent_at: float, wait: float) -> None:
        now = anyio.current_time()
        self.not_before = max(self.not_before, now + wait)
        if sent_at >= self.slowed_at:  # calls that left together are refused together, and count once
            self.slots.total_tokens = max(1, int(self.slots.total_tokens) // 2)
            self.slowed_at, self.successes = now, 0

    def speed_up(self) -> None:
        self.successes += 1
        if self.slots.total_tokens < self.most and self.successes >= 4 * self.slots.total_tokens:
            self.slots.total_tokens += 1
            self.successes = 0
