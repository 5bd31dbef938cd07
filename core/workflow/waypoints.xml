<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" creator="Fieldwalker" xmlns="http://www.topografix.com/GPX/1/1">
{%- for site, description in sites %}
  <wpt lat="{{ '%.7f' % site.degrees[1] }}" lon="{{ '%.7f' % site.degrees[0] }}">
    <name>{{ site.text("site_id") }}</name>
    <desc>{{ description }}</desc>
    <type>{{ site.kind }}</type>
  </wpt>
{%- endfor %}
</gpx>
