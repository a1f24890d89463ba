// Package proxy holds the stages from which proxies and gatherers are made.
//
// A proxy is a pipeline that joins one server with remote.Join and, if it serves
// others, is a remote.Server too. What lies between decides its kind:
//
//   - [Filter] passes some events on, at a limited rate.
//   - [Log] writes events as JSON Lines.
//   - Pipeline.Record keeps them in a journal.
//   - A remote.Role with JSON converts them for browsers and other languages.
//
// A gatherer is a client that brings outside data in. [Poll] does so over HTTP.
package proxy
