package fuzz

// Sources lets a test add a scheduler.
var Sources = sources
