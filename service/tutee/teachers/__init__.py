"""The teachers that come with tutee. The library reaches them only as plug-ins, since some use the network."""
