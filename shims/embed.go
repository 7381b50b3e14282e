// Package shims embeds the plugins that translate between a host's API and troupe.
package shims

import "embed"

// DSHHost is the plugin that turns a DSH process into a host for workers, or for a Lead.
//
//go:embed dsh-host/*.mjs dsh-lead/*.mjs common/*.mjs
var DSHHost embed.FS
