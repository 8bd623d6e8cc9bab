"""Has a suite got worse, and was it the agent, the judge or the cases?"""
