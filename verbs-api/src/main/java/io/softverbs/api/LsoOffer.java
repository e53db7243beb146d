package io.softverbs.api;

/**
 * A rule set that a queue pair supports, and its limits there.
 *
 * @param ruleSet the rule set
 * @param maxHeader the most bytes in the header
 * @param maxPayload the most bytes in the payload of one request
 * @param maxSegment the most that header and mss may come to together
 */
public record LsoOffer(LsoRuleSet ruleSet, int maxHeader, int maxPayload, int maxSegment) {}
