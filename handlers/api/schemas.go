package api

func (a *API) registerSchemas() {}
