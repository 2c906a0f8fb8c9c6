package api

// Model is a name that --model takes. One that ends in a slash is a provider whose models are not known.
type Model struct {
	Name string `json:"name"`
	// About says where the name comes from.
	About string `json:"about,omitempty"`
	// Listed says that only the list of prices names it, and none of the user's settings.
	Listed bool `json:"listed,omitempty"`
}
