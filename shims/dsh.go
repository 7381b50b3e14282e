package shims

import "embed"

// DSHLead is auto-team's plugin for the user's own DSH.
//
//go:embed dsh-lead/*.mjs common/*.mjs
var DSHLead embed.FS

// DSHLoader is the one file that is installed in DSH. It has the troupe program unpack the rest.
//
//go:embed dsh-lead/loader.mjs
var DSHLoader string

// DSHProbe is the plugin with which an install sees the loader work.
//
//go:embed dsh-lead/probe.mjs
var DSHProbe string
