package device

var Patience = &patience
