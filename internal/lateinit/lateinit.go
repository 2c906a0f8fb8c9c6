// Package lateinit joins the user of a library to package hold, which may have put off that library's initialisation.
package lateinit

// Validator must be called once before any use of santhosh-tekuri/jsonschema.
// It does nothing unless the program links package hold.
var Validator = func() {}
