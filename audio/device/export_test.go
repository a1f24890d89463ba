package device

var OpenPatience = &openPatience
