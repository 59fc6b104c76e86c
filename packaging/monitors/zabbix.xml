<?xml version="1.0" encoding="UTF-8"?>
<zabbix_export>
  <version>6.0</version>
  <media_types>
    <media_type>
      <name>groupshare</name>
      <type>WEBHOOK</type>
      <description>Tells groupshare of problems and recoveries on HTCondor nodes.

1. Set the global macros {$GROUPSHARE.URL} and, as secret text, {$GROUPSHARE.TOKEN}. Make the token with: groupshare token create zabbix --role monitor
2. Give this media type, with any "Send to", to a user who may read the nodes.
3. Add a trigger action for the nodes that sends to that user, in both its operations and its recovery operations.</description>
      <parameters>
        <parameter><name>url</name><value>{$GROUPSHARE.URL}</value></parameter>
        <parameter><name>token</name><value>{$GROUPSHARE.TOKEN}</value></parameter>
        <parameter><name>host</name><value>{HOST.HOST}</value></parameter>
        <parameter><name>trigger_id</name><value>{TRIGGER.ID}</value></parameter>
        <parameter><name>event_id</name><value>{EVENT.ID}</value></parameter>
        <parameter><name>event_name</name><value>{EVENT.NAME}</value></parameter>
        <parameter><name>event_source</name><value>{EVENT.SOURCE}</value></parameter>
        <parameter><name>event_value</name><value>{EVENT.VALUE}</value></parameter>
        <parameter><name>event_update_status</name><value>{EVENT.UPDATE.STATUS}</value></parameter>
        <parameter><name>event_nseverity</name><value>{EVENT.NSEVERITY}</value></parameter>
        <parameter><name>event_opdata</name><value>{EVENT.OPDATA}</value></parameter>
        <parameter><name>tags</name><value>{EVENT.TAGSJSON}</value></parameter>
      </parameters>
      <attempts>100</attempts>
      <attempt_interval>3m</attempt_interval>
      <script><![CDATA[var event = JSON.parse(value);
var address = event.url.replace(/\/+$/, '') + '/api/v1/hooks/zabbix';
var request = new HttpRequest();
request.addHeader('Content-Type: application/json');
request.addHeader('Authorization: Bearer ' + event.token);
delete event.url;
delete event.token;
// The Test button leaves macros as they are.
event.tags = event.tags.charAt(0) === '[' ? JSON.parse(event.tags) : [];

var answer = request.post(address, JSON.stringify(event));
if (request.getStatus() !== 200) {
    throw 'groupshare answered ' + request.getStatus() + ': ' + answer;
}
return answer;]]></script>
      <message_templates>
        <message_template>
          <event_source>TRIGGERS</event_source>
          <operation_mode>PROBLEM</operation_mode>
          <subject>Problem: {EVENT.NAME}</subject>
        </message_template>
        <message_template>
          <event_source>TRIGGERS</event_source>
          <operation_mode>RECOVERY</operation_mode>
          <subject>Resolved: {EVENT.NAME}</subject>
        </message_template>
      </message_templates>
    </media_type>
  </media_types>
</zabbix_export>
