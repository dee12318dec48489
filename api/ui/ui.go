// Package ui embeds and serves the dashboard: plain ES modules with no build step, which load nothing from outside and
// act only through the routes that any client has. Text reaches the page only as text nodes, and the content security
// policy enforces that.
package ui

import (
	"embed"
	"path"
)

// indexPage is the file that loads the others.
const indexPage = "index.html"

// securityPolicy is the Content-Security-Policy of every file. With no Trusted Types policy allowed, the
// browser refuses to parse any string as markup.
const securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; " +
	"trusted-types 'none'"

//go:embed *.html *.css *.js *.svg
var files embed.FS

// The system's own table of types may be missing or wrong.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// readFile returns one of the dashboard's files.
func readFile(name string) (content []byte, mediaType string, found bool) {
	content, err := files.ReadFile(name)
	return content, mediaTypes[path.Ext(name)], err == nil
}
