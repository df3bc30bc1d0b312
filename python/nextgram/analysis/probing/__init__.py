"""Probes: small classifiers that tell what a frozen network's layers hold."""
