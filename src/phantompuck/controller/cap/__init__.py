"""Error-tolerant learning, after Sammut's "Error Tolerant Learning Systems", for any world.

clauses      a theory is a network of Horn clauses
history      how each concept has fared, and when that is enough to suspect it
atms         what rests on which assumptions, and the rival explanations of a failure
shifts       the likelihood of a concept's trials, given what is broken
isolation    which set of assumptions is broken, or which experiment would tell
duce         the circumstances of failure, compressed into a named condition
imitation    skills copied from another actor and widened by experiment
agenda       which task to work on

All state is immutable, bounded, and made of plain values that can be stored as JSON.
"""
