// Package shims embeds the plugins that translate between a host's API and troupe.
package shims

import "embed"

// DSHHost is the plugin that turns a DSH process into a host for workers, or for a Lead.
//
//go:embed dsh-host/*.mjs dsh-lead/*.mjs common/*.mjs
var DSHHost embed.FS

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

// OMP is the oh-my-pi extension.
//
//go:embed omp/*.mjs common/*.mjs
var OMP embed.FS

// OMPLoader is the one file that is installed in oh-my-pi. It has the troupe program unpack the rest.
//
//go:embed omp/loader.mjs
var OMPLoader string
