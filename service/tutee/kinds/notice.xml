  <Style>
    .tutee-notice { position: sticky; bottom: 0; margin-top: 12px; padding: 8px 12px; border-left: 4px solid #2563eb; background: var(--color-primary-background, #eff6ff); pointer-events: none; }
    .lsf-main-view:has(.htx-highlight:not([class*=tutee-word]), [type=checkbox]:checked, [type=radio]:checked, .tutee-form textarea:not(:empty)) .tutee-notice { display: none; }
  </Style>
  <View className="tutee-notice">
    <Header style="font-size: 14px; line-height: 20px; font-weight: 400; margin: 0" value="NOTICE"/>
  </View>
