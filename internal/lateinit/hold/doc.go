// Package hold puts off the initialisation of the JSON Schema validator,
// santhosh-tekuri/jsonschema, until lateinit.Validator is called. That library
// compiles the meta-schemas of five drafts as it loads, which would double the
// time that every command takes to start, and it has no switch for that.
//
// The package relies on one record of Go's runtime, so it is empty under any Go
// that it was not checked against: commands then start slower, and nothing else
// changes. Only packetflow's main may import it. Another program that uses the
// controller might use the validator too, and would find it uninitialised.
package hold
