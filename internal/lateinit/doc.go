// Package lateinit holds back the initialisation of the JSON Schema validator,
// santhosh-tekuri/jsonschema, until a schema is first needed. That library
// compiles the meta-schemas of five drafts as it loads, which would double the
// time that every command takes to start, and it has no switch for that.
//
// Nothing in a program that links this package may use the library before
// Validator has been called.
package lateinit
