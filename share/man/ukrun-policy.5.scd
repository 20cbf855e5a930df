ukrun-policy(5)

# NAME

ukrun-policy - files of options for ukrun

# DESCRIPTION

@part docs/policy.md@

@section docs/policy.md#Order@

@section docs/policy.md#What is in force@

@section docs/policy.md#Trust@

@section docs/policy.md#Locks@

# SYNTAX

@part docs/policy.md#Syntax@

# KEYS

*ukrun*(1) describes each at length.

@keys@

# READY POLICIES

@part docs/agents.md#Ready policies@

# SEE ALSO

*ukrun*(1), *ukctl*(1)
