"""An agent that starts as a scoring rule, and learns a correction to it.

Its network has one more input, a candidate's *lag*: 0 for the one that the rule would take, and otherwise
a margin plus how far its score is behind that one's, relatively. A network that weighs nothing else, and
prefers a low lag, plays just as the rule does.
"""
