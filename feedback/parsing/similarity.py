"""How alike two questions must be to share a topic, for an embedding model that EvalHub has never seen.

Unrelated questions have a cosine of 0.1 under one model and 0.8 under another, so each model is measured first.
"""

from typing import Any, Self

from evalhub.core.values import Value

# Each pair asks one thing in two ways, and no two pairs ask the same thing.
PAIRS = [
    ("The app crashes when I open it", "Your app keeps closing at start-up"),
    ("How do I turn off the emails that you send me?", "I want to unsubscribe from your newsletter"),
    ("Can I move my booking to another day?", "I need to change the date of my reservation"),
    ("I want to speak to a person", "Put me through to a human agent"),
    ("Why has the price of my plan gone up?", "My subscription costs more than last month"),
    ("How do I add a colleague to my account?", "Can I invite another user to our team?"),
    ("My internet connection is very slow", "Why do pages take so long to load on my network?"),
    ("I need to update my phone number", "How can I change the mobile number in my profile?"),
    ("What time do you open on Sunday?", "What are your opening hours at the weekend?"),
    ("I cannot upload my photo", "Attaching a picture gives an error"),
    ("Where can I see my reward points?", "How do I check my loyalty balance?"),
    ("The verification code has not arrived", "I did not get the text with my security code"),
]
PROBES = [question for pair in PAIRS for question in pair]
USUAL_RANGE = (0.1, 0.55)
CUT_OFF = 0.4  # of the way from unrelated questions to close ones; docs/feedback.md says how it was chosen


class SimilarityRange(Value):
    model: str
    dimensions: int
    unrelated: float  # the mean cosine of two questions about different things
    reworded: float  # and of two that ask the same

    @classmethod
    def measured(cls, model: str, probes: Any) -> Self:
        """From the unit vectors of PROBES."""
        import numpy as np  # slow to load, and the models import this module

        cosines = probes[::2] @ probes[1::2].T
        others = cosines[~np.eye(len(cosines), dtype=bool)]
        low, high = float(others.mean()), float(cosines.diagonal().mean())
        if high - low <= others.std() + 0.001:  # the model does not understand the probes, which are in English
            low, high = USUAL_RANGE
        return cls(model=model, dimensions=probes.shape[1], unrelated=low, reworded=high)

    def cut_off(self, cosines: Any) -> float:
        """The least mean cosine within a topic.

        It rises where all questions are about one product, or each has a close neighbour. The limits keep a flood of
        one complaint together, and never ask for more than a rewording has.
        """
        import numpy as np

        if len(cosines) < 2:
            return self.reworded
        usual, nearest = np.median(cosines[np.triu_indices(len(cosines), 1)]), np.median(np.sort(cosines)[:, -2])
        low = float(np.clip(usual, self.unrelated, (self.unrelated + self.reworded) / 2))
        return min(low + CUT_OFF * (max(float(nearest), self.reworded) - low), self.reworded)
